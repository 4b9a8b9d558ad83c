"""Car following as a batch: settings turned into the tables that the kernel reads."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from drivesim.core.compiled import record_type
from drivesim.core.gaze import TARGETS, display_code, side_vision_factor
from drivesim.core.kalman import UNSEEN
from drivesim.core.longitudinal import acceleration_to_pedal
from drivesim.core.types import Array, Flags, Floats, Ints
from drivesim.data.recordings.dataset import Windows
from drivesim.scenarios.car_following import assistance, cases, injury, kernel, lead, learned, onset
from drivesim.scenarios.car_following.pixels import PAINTERS
from drivesim.scenarios.car_following.settings import CarFollowingSettings, FollowingOptions
from drivesim.sim.assistance.arbiter import Equipment
from drivesim.sim.assistance.monitoring import report_monitor
from drivesim.sim.pixels import Painter
from drivesim.sim.simulation import Simulation

IMPACT = ("impact_time", "impact_speed")


class CarFollowingSimulation(Simulation):
    """A batch of followers, each behind its own lead."""

    settings: CarFollowingSettings
    settings_type: ClassVar[type[Any]] = CarFollowingSettings
    options_type = FollowingOptions
    car: ClassVar[type[kernel.Car]] = kernel.Car
    world_fields: ClassVar[type[kernel.World]] = kernel.World
    report = kernel.REPORT
    kernels = kernel.KERNELS
    track: ClassVar[type[kernel.Track]] = kernel.Track
    equipment = Equipment(
        assistance.Sensors,
        assistance.Thresholds,
        assistance.read_sensors,
        report_monitor,
        learned.assistant_for,
    )
    painters: ClassVar[Sequence[Painter]] = PAINTERS
    measured_fields: ClassVar[tuple[str, ...]] = ("gap", "speed", "lead_speed", "gaze")
    drawn_fields: tuple[str, ...] = ("display", "distance", "acceleration")

    def build(self) -> None:
        super().build()
        settings = self.settings
        starts: dict[str, Any] = {"speed": np.array(settings.speed, float, ndmin=1), "gap": np.nan}
        self.script = np.zeros((1, 1), lead.SEGMENT)
        kind = lead.SCRIPTED
        if settings.windows is not None:
            starts = self._follow_recording(settings.windows)
        elif isinstance(settings.lead, list):
            self.script = lead.script_of_knots(np.array(settings.lead))
        else:
            kind = lead.KINDS.index(settings.lead)
        if kind == lead.SCRIPTED and settings.times_conflict:
            starts["brakes_at"] = onset.braking_onsets(self.script)
        self.starts = np.zeros(np.size(starts["speed"]), record_type(self.track))
        for name, values in starts.items():
            self.starts[name] = values
        self.configure(
            lead=kind,
            display=display_code(settings.display),
            track_count=len(self.starts),
            conflict_share=settings.conflict_share,
            gap=settings.gap,
            headway=settings.headway,
            lead_speed=settings.lead_speed,
            deceleration=settings.deceleration,
            brake_at=np.inf if settings.brake_at == "glance" else settings.brake_at,
            brake_to=settings.brake_to,
            drives_cases=settings.drives_cases,
            times_conflict=settings.times_conflict,
        )
        self._configure_sight()

    def _follow_recording(self, windows: Windows) -> dict[str, Floats]:
        """Script the recorded leads, and return the fields of each window's `Track`."""
        settings, recorded = self.settings, windows.columns
        assert settings.data is not None
        if settings.has_person:
            starts = {name: recorded[name][:, 0] for name in ("speed", "gap")}
        else:
            in_file = windows.constant("start_speed")
            speeds = np.where(np.isnan(in_file), np.array(settings.speed, float), in_file)
            starts = {"speed": speeds, "gap": windows.constant("start_gap")}
        if settings.drives_cases:
            self.script, starts["settles_at"] = cases.script_of_cases(
                recorded["lead_speed"], settings.data.lengths[windows.episodes], 1 / settings.rate
            )
        else:
            self.script = lead.script_of_recording(recorded, 1 / settings.rate)
        return starts

    def _configure_sight(self) -> None:
        settings = self.settings
        fixed = settings.fixed_lead_noise
        noise = np.full((len(TARGETS), 2), np.nan)
        for target, pair in fixed.items():
            noise[TARGETS.index(target)] = UNSEEN if pair is None else pair
        may_see_threats = settings.has_task and settings.threat_looming is not None
        self.configure(
            lead_sd=noise,
            side_factors=[side_vision_factor(settings.degrees_to(target)) for target in TARGETS],
            threat_looming=settings.threat_looming,
            keeps_belief=may_see_threats or not settings.glance_targets <= fixed.keys(),
            shows_truth=settings.shows_true_state,
        )

    def _allocate(self, size: int) -> None:
        super()._allocate(size)
        self._percepts = np.zeros((size, len(self.settings.percepts)), np.float32)
        self._is_asked_for_percepts = False

    @property
    def percepts(self) -> Floats:
        """The filter behind these costs time, so it starts to run when a driver first asks."""
        if not self._is_asked_for_percepts:
            self._is_asked_for_percepts = True
            self.configure(keeps_belief=True)
        return self._percepts

    def prepare_for_scoring(self, *, person_drives: bool) -> None:
        """Behind a recorded lead the drive goes on after a contact, so ADE covers all of it."""
        super().prepare_for_scoring(person_drives=person_drives)
        self.configure(through_contact=self.settings.has_person)

    def person_controls(self) -> Floats:
        segments = self.script[self.cars["track"], self.clocks["step"]]
        return acceleration_to_pedal(segments["person_acceleration"])[:, None]

    def tidied(self, columns: dict[str, Array]) -> dict[str, Array]:
        return super().tidied(columns) | {"gap": np.maximum(columns["gap"], 0)}

    def start_tables(self) -> tuple[Array, ...]:
        return self.script, self.starts, self._percepts

    def step_tables(self) -> tuple[Array, ...]:
        return self.script, self._percepts

    @property
    def lengths(self) -> Ints:
        return np.where(self.cars["collided"], self.cars["impact_step"], self.clocks["step"])

    def severity(self, collided: Flags) -> dict[str, Array]:
        """Each row's changes of speed (m/s) and risks of injury, if it has collided."""
        impact_speed = np.where(collided, self.cars["impact_speed"], np.nan)
        masses = self._masses("mass"), self._masses("lead_mass")
        return injury.severity(impact_speed, *masses, self.settings.injury_curves)

    def _masses(self, name: str) -> Floats:
        """Each row's `mass` or `lead_mass` (kg), from the recording or else from the settings."""
        as_set = np.full(self.size, getattr(self.by_row, name))
        if self.settings.windows is None or name not in self.settings.windows.columns:
            return as_set
        recorded = self.settings.windows.constant(name)[self.cars["track"]]
        return np.where(np.isnan(recorded), as_set, recorded)

    def scenery(self, row: int) -> dict[str, Any]:
        car, windows = self.cars[row], self.settings.windows
        scenery = super().scenery(row)
        if windows is not None and "gap" in windows.columns:
            scenery |= {
                f"recorded_{name}": windows.columns[name][car["track"]] for name in ("gap", "speed")
            }
        if car["collided"]:
            scenery |= {name: float(car[name]) for name in IMPACT}
        return scenery
