"""Car following as a batch: settings turned into the tables that the kernel reads."""

from typing import Any

import numpy as np

from drivesim.core.compiled import Array
from drivesim.core.gaze import display_code
from drivesim.envs.car_following import kernel, lead
from drivesim.envs.car_following.habits import habit
from drivesim.envs.car_following.settings import CarFollowingSettings, Options
from drivesim.envs.simulation import Simulation


class CarFollowing(Simulation):
    settings: CarFollowingSettings
    settings_type = CarFollowingSettings
    options_type = Options
    car_type = kernel.CAR
    world_type = kernel.WORLD
    control = "pedal"
    info_fields = kernel.INFO_FIELDS
    report_columns = kernel.REPORT
    impact_fields = ("impact_time", "impact_speed")
    measured_fields = ("gap", "speed", "lead_speed", "gaze")
    drawn_fields = ("display", "distance", "acceleration")

    def _build(self) -> None:
        settings = self.settings
        starts: dict[str, Any] = {
            "speed": np.array(settings.speed, float, ndmin=1),
            "gap": settings.gap,
        }
        self.script = np.zeros((1, 1), lead.SEGMENT)
        kind = lead.SCRIPTED
        if settings.windows is not None:
            recorded = settings.windows.columns
            self.script = lead.script_of_recording(recorded)
            if "gap" in recorded:
                starts = {name: recorded[name][:, 0] for name in starts}
            else:
                starts["speed"] = np.resize(starts["speed"], len(self.script))
        elif isinstance(settings.lead, list):
            self.script = lead.script_of_knots(np.array(settings.lead))
        else:
            kind = lead.KINDS.index(settings.lead)
        self.tracks = np.zeros(np.size(starts["speed"]), kernel.TRACK)
        for name, values in starts.items():
            self.tracks[name] = values
        self.looks, self.glances = habit(settings)
        self.configure(  # NumPy stores None as NaN, which the kernel reads as "not set".
            lead=kind,
            display=display_code(settings.display),
            headway=settings.headway,
            lead_speed=settings.lead_speed,
            deceleration=settings.deceleration,
            brake_at=np.inf if settings.brake_at == "glance" else settings.brake_at,
            first_glance=settings.first_glance,
        )

    def _state(self) -> tuple[Array, Array, Array, Array, Array, Array, Array, Array, Array]:
        tables = self.world, self.script, self.looks, self.glances
        return self.cars, self.clocks, *tables, self.observations, *self._report

    def _start(self, rows: Array, options: Array) -> None:
        kernel.start(*self._state(), self.tracks, rows, options)

    def _step(self, controls: Array) -> int:
        return kernel.step(*self._state(), controls, self.finished)

    @property
    def lengths(self) -> np.ndarray:
        return np.where(self.cars["collided"], self.cars["impact_step"], self.clocks["step"])

    def scenery(self, row: int) -> dict[str, Any]:
        car, windows = self.cars[row], self.settings.windows
        scenery: dict[str, Any] = {}
        if windows is not None and "gap" in windows.columns:
            scenery |= {
                f"recorded_{name}": windows.columns[name][car["track"]] for name in ("gap", "speed")
            }
        if car["collided"]:
            scenery |= {name: float(car[name]) for name in self.impact_fields}
        return scenery
