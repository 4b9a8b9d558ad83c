"""Lane keeping as a batch: settings turned into the tables that the kernel reads."""

from typing import Any

import numpy as np

from drivesim.core import lateral
from drivesim.core.compiled import Array
from drivesim.envs.lane_keeping import kernel, road
from drivesim.envs.lane_keeping.settings import LaneKeepingSettings, Options
from drivesim.envs.simulation import Simulation


class LaneKeeping(Simulation):
    settings: LaneKeepingSettings
    settings_type = LaneKeepingSettings
    options_type = Options
    car_type = kernel.CAR
    world_type = kernel.WORLD
    control = "steering_rate"
    info_fields = kernel.INFO_FIELDS
    report_columns = kernel.REPORT
    measured_fields = ("offset", "heading", "wheel_angle", "speed", "curvature", "gaze")
    drawn_fields = ("display", "distance", "offset_mean", "offset_variance")

    def _build(self) -> None:
        settings = self.settings
        self.speeds = np.ascontiguousarray(settings.speeds)
        self.tracks = np.zeros(len(self.speeds), kernel.TRACK)
        self.tracks["wheel_angle"] = np.nan
        self.tracks["display"] = settings.displays
        length = self.speeds.max() * settings.steps * lateral.DT
        self.motorway = settings.windows is None and settings.curvature == "motorway"

        if settings.windows is not None:
            recorded = settings.windows.columns
            for name in ("offset", "heading", "wheel_angle", "gaze"):
                self.tracks[name] = recorded[name][:, 0]
            self.tracks["road"] = np.arange(len(self.tracks))
            self.spacing = road.RECORDED_SPACING
            grid = road.grid(length, self.spacing)
            driven = (np.cumsum(self.speeds, axis=1) - self.speeds) * lateral.DT
            pairs = zip(driven, recorded["curvature"], strict=True)
            self.roads = np.array([np.interp(grid, *pair) for pair in pairs])
        elif isinstance(settings.curvature, list):
            self.spacing = road.SCRIPTED_SPACING
            knots = np.array(settings.curvature).T
            self.roads = np.interp(road.grid(length, self.spacing), *knots)[None]
        else:
            self.spacing = road.MOTORWAY_SPACING
            bend = 0.0 if self.motorway else settings.curvature
            self.roads = np.full_like(road.grid(length, self.spacing), bend)[None]

        self.configure(
            steering_gain=settings.steering_gain,
            lane_width=settings.lane_width,
            vehicle_width=settings.vehicle_width,
            barrier=settings.barrier,
            cells_per_metre=1 / self.spacing,
            offset_disturbance=settings.disturbance[0],
            heading_disturbance=settings.disturbance[1],
            observe=kernel.FORMS.index(settings.observe),
            motorway=self.motorway,
        )

    def _allocate(self, size: int) -> None:
        super()._allocate(size)
        if self.motorway:
            self.roads = np.zeros((size, self.roads.shape[1]))

    def _state(self) -> tuple[Array, Array, Array, Array, Array, Array, Array, Array]:
        tables = self.world, self.speeds, self.roads
        return self.cars, self.clocks, *tables, self.observations, *self._report

    def _start(self, rows: Array, options: Array) -> None:
        kernel.start(*self._state(), self.tracks, rows, options)

    def _step(self, controls: Array) -> int:
        return kernel.step(*self._state(), controls, self.finished)

    def scenery(self, row: int) -> dict[str, Any]:
        settings = self.settings
        return {
            "road": self.roads[self.cars["road"][row]].copy(),
            "road_spacing": self.spacing,
            **settings.widths,
            "env_keeps_belief": settings.observe == "belief",
        }
