"""Car following as a batch: settings turned into the tables that the kernel reads."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from drivesim.core.compiled import Array, record_type
from drivesim.core.gaze import display_code
from drivesim.core.longitudinal import acceleration_to_pedal
from drivesim.scenarios.car_following import assistance, kernel, lead
from drivesim.scenarios.car_following.pixels import PAINTERS
from drivesim.scenarios.car_following.settings import CarFollowingSettings, FollowingOptions
from drivesim.sim.pixels import Painter
from drivesim.sim.simulation import Simulation

IMPACT = ("impact_time", "impact_speed")


class CarFollowingSimulation(Simulation):
    """A batch of followers, each behind its own lead."""

    settings: CarFollowingSettings
    settings_type: ClassVar[type[Any]] = CarFollowingSettings
    options_type = FollowingOptions
    car = kernel.Car
    world_fields = kernel.World
    report = kernel.REPORT
    painters: ClassVar[Sequence[Painter]] = PAINTERS
    measured_fields: ClassVar[tuple[str, ...]] = ("gap", "speed", "lead_speed", "gaze")
    drawn_fields: tuple[str, ...] = ("display", "distance", "acceleration")

    def build(self) -> None:
        super().build()
        settings = self.settings
        starts: dict[str, Any] = {
            "speed": np.array(settings.speed, float, ndmin=1),
            "gap": np.nan,
        }
        self.script = np.zeros((1, 1), lead.SEGMENT)
        kind = lead.SCRIPTED
        if settings.windows is not None:
            recorded = settings.windows.columns
            self.script = lead.script_of_recording(recorded, 1 / settings.rate)
            if "gap" in recorded:
                starts = {name: recorded[name][:, 0] for name in starts}
            else:
                starts["speed"] = np.resize(starts["speed"], len(self.script))
        elif isinstance(settings.lead, list):
            self.script = lead.script_of_knots(np.array(settings.lead))
        else:
            kind = lead.KINDS.index(settings.lead)
        self.starts = np.zeros(np.size(starts["speed"]), record_type(kernel.Track))
        for name, values in starts.items():
            self.starts[name] = values
        self.configure(
            lead=kind,
            display=display_code(settings.display),
            has_gaze=settings.has_gaze,
            conflict_share=settings.conflict_share,
            gap=settings.gap,
            headway=settings.headway,
            lead_speed=settings.lead_speed,
            deceleration=settings.deceleration,
            brake_at=np.inf if settings.brake_at == "glance" else settings.brake_at,
            brake_to=settings.brake_to,
        )

    def join_variants(self, variants: Sequence[Any]) -> None:
        super().join_variants(variants)
        self.configure(has_gaze=self.settings.has_gaze)

    def prepare_for_scoring(self, *, person_drives: bool) -> None:
        """Behind a recorded lead the drive goes on after a contact, so ADE covers all of it."""
        super().prepare_for_scoring(person_drives=person_drives)
        self.configure(through_contact=self.settings.has_person)

    def person_controls(self) -> np.ndarray:
        segments = self.script[self.cars["track"], self.clocks["step"]]
        return acceleration_to_pedal(segments["person_acceleration"])[:, None]

    def sensors(self) -> dict[str, Array]:
        return super().sensors() | assistance.lead_sensors(self.cars)

    def tidied(self, columns: dict[str, Array]) -> dict[str, Array]:
        return super().tidied(columns) | {"gap": np.maximum(columns["gap"], 0)}

    def _state(self, *rest: Array) -> tuple[Any, ...]:
        tables = self.world, self.script, self.habit, self.person_gaze
        return self.cars, self.clocks, *tables, self.observations, *self.reported, *rest

    def start_rows(self, rows: Array, options: Array) -> None:
        kernel.start(*self._state(self.starts, rows, options))

    def step_rows(self, controls: Array) -> int:
        return self.run_step(kernel.step, self._state(controls))

    @property
    def lengths(self) -> np.ndarray:
        return np.where(self.cars["collided"], self.cars["impact_step"], self.clocks["step"])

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
