"""Driving as a batch, from the tables of lane keeping and of car following."""

from typing import Any

import numpy as np

from drivesim.core.compiled import Array
from drivesim.core.lateral import overlaps_lead
from drivesim.scenarios.car_following.simulation import CarFollowingSimulation
from drivesim.scenarios.driving import kernel
from drivesim.scenarios.driving.pixels import PAINTERS
from drivesim.scenarios.driving.settings import DrivingOptions, DrivingSettings
from drivesim.scenarios.lane_keeping.simulation import LaneKeepingSimulation


class DrivingSimulation(LaneKeepingSimulation, CarFollowingSimulation):
    """A batch of cars, each on its own road behind its own lead."""

    settings: DrivingSettings
    settings_type = DrivingSettings
    options_type = DrivingOptions
    car = kernel.Car
    world_fields = kernel.World
    report = kernel.REPORT
    painters = PAINTERS
    measured_fields = (*LaneKeepingSimulation.measured_fields, "gap", "lead_speed")
    drawn_fields: tuple[str, ...] = CarFollowingSimulation.drawn_fields

    def build(self) -> None:
        super().build()
        names = [column.name for column in self.settings.columns]
        self.configure(
            lead_sd=self.settings.following_part.sensor_sd, lead_column=names.index("gap")
        )

    def _state(self, *rest: Array) -> tuple[Any, ...]:
        tables = self.world, self.script, self.roads, self.habit, self.person_gaze
        return self.cars, self.clocks, *tables, self.observations, *self.reported, *rest

    def start_rows(self, rows: Array, options: Array) -> None:
        kernel.start(*self._state(self.tracks, self.starts, rows, options))

    def step_rows(self, controls: Array) -> int:
        return self.run_step(kernel.step, self._state(self.person, controls))

    def sensors(self) -> dict[str, Array]:
        """The radar sees no threat in a lead that the car will pass."""
        found = super().sensors()
        beside = ~overlaps_lead(found["offset"], self.by_row.vehicle_width)
        found["time_to_collision"][beside] = np.inf
        return found

    def person_controls(self) -> np.ndarray:
        return np.hstack([super().person_controls(), CarFollowingSimulation.person_controls(self)])

    def tidied(self, columns: dict[str, Array]) -> dict[str, Array]:
        """While the car passes its lead, the gap is that to the next one."""
        gap = columns["gap"] if self.settings.has_person else kernel.gap_ahead(columns["gap"])
        return super().tidied(columns | {"gap": gap})

    def scenery(self, row: int) -> dict[str, Any]:
        return super().scenery(row) | {"hit_lead": bool(self.cars["hit_lead"][row])}
