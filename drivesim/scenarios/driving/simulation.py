"""Driving as a batch, from the tables of lane keeping and of car following."""

from typing import Any

import numpy as np

from drivesim.core.types import Array, Floats
from drivesim.scenarios.car_following.simulation import CarFollowingSimulation
from drivesim.scenarios.driving import assistance, kernel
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
    kernels = kernel.KERNELS
    equipment = CarFollowingSimulation.equipment._replace(
        sensors=assistance.Sensors, thresholds=assistance.Thresholds, read=assistance.read_sensors
    )
    painters = PAINTERS
    measured_fields = (*LaneKeepingSimulation.measured_fields, "gap", "lead_speed")
    drawn_fields: tuple[str, ...] = CarFollowingSimulation.drawn_fields

    def build(self) -> None:
        super().build()
        names = [column.name for column in self.settings.columns]
        self.configure(track_count=len(self.starts), lead_column=names.index("gap"))

    def start_tables(self) -> tuple[Array, ...]:
        return self.script, self.roads, self._percepts, self.tracks, self.starts

    def step_tables(self) -> tuple[Array, ...]:
        return self.script, self.roads, self._percepts, self.person

    def person_controls(self) -> Floats:
        return np.hstack([super().person_controls(), CarFollowingSimulation.person_controls(self)])

    def tidied(self, columns: dict[str, Array]) -> dict[str, Array]:
        """While the car passes its lead, the gap is that to the next one."""
        gap = columns["gap"] if self.settings.has_person else kernel.gap_ahead(columns["gap"])
        return super().tidied(columns | {"gap": gap})

    def scenery(self, row: int) -> dict[str, Any]:
        return super().scenery(row) | {"hit_lead": bool(self.cars["hit_lead"][row])}
