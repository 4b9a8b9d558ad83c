"""Lane keeping as a batch: settings turned into the tables that the kernel reads."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from drivesim.core import lateral
from drivesim.core.compiled import record_type
from drivesim.core.gaze import display_code
from drivesim.core.types import Array, Floats, Records
from drivesim.scenarios.lane_keeping import assistance, kernel, road
from drivesim.scenarios.lane_keeping.pixels import PAINTERS
from drivesim.scenarios.lane_keeping.settings import COLUMNS, LaneKeepingSettings, LaneOptions
from drivesim.sim.assistance.arbiter import Equipment
from drivesim.sim.assistance.monitoring import report_monitor
from drivesim.sim.pixels import Painter
from drivesim.sim.simulation import Simulation


class LaneKeepingSimulation(Simulation):
    """A batch of cars, each on its own road."""

    settings: LaneKeepingSettings
    settings_type: ClassVar[type[Any]] = LaneKeepingSettings
    options_type = LaneOptions
    car = kernel.Car
    world_fields = kernel.World
    report = kernel.REPORT
    kernels = kernel.KERNELS
    equipment = Equipment(
        assistance.Sensors, assistance.Thresholds, assistance.read_sensors, report_monitor
    )
    painters: ClassVar[Sequence[Painter]] = PAINTERS
    measured_fields: ClassVar[tuple[str, ...]] = (
        "offset",
        "heading",
        "wheel_angle",
        "speed",
        "curvature",
        "gaze",
    )
    drawn_fields: tuple[str, ...] = ("display", "distance")

    def build(self) -> None:
        super().build()
        settings = self.settings
        self.speeds = np.ascontiguousarray(settings.speeds)
        self.tracks = np.zeros(len(self.speeds), record_type(kernel.Track))
        self.tracks["wheel_angle"] = np.nan
        self.tracks["display"] = settings.displays
        self.person: Records = np.empty((0, 0), record_type(kernel.Recorded))
        if settings.windows is not None:
            self._start_as_recorded(settings.windows.columns)
        self.motorway = settings.windows is None and settings.curvature == "motorway"
        self.spacing, self.roads = self._shared_roads()
        if settings.observe == "belief":
            self.drawn_fields = (*type(self).drawn_fields, "offset_mean", "offset_variance")
        self.configure(
            track_count=len(self.tracks),
            sensor_sd=settings.sensor_sd,
            steering_gain=settings.steering_gain,
            lane_width=settings.lane_width,
            vehicle_width=settings.vehicle_width,
            barrier=settings.barrier,
            cells_per_metre=1 / self.spacing,
            offset_disturbance=settings.disturbance[0],
            heading_disturbance=settings.disturbance[1],
            curve_disturbance=settings.curve_disturbance,
            calm_below=settings.calm_below,
            observe=list(COLUMNS).index(settings.readings),
            task_display=-1 if settings.has_recorded_displays else display_code(settings.display),
            motorway=self.motorway,
        )

    def _start_as_recorded(self, recorded: Mapping[str, Array]) -> None:
        """Give each window a track, and keep the person's path through it."""
        self.person = np.zeros(recorded["offset"].shape, self.person.dtype)
        for name in ("offset", "heading", "wheel_angle"):
            self.person[name] = recorded[name]
            self.tracks[name] = recorded[name][:, 0]
        self.tracks["gaze"] = recorded["gaze"][:, 0]
        self.tracks["road"] = np.arange(len(self.tracks))

    def _shared_roads(self) -> tuple[float, Floats]:
        """The spacing (m) of the roads' grid, and the curvatures `[road, cell]` on it."""
        settings = self.settings
        dt = 1 / settings.rate
        length = float(self.speeds.max()) * settings.steps * dt
        if settings.windows is not None:
            speeds, curvatures = (settings.windows.columns[name] for name in ("speed", "curvature"))
            grid = road.grid(length, road.RECORDED_SPACING)
            distances = (np.cumsum(speeds, axis=1) - speeds) * dt
            roads = [np.interp(grid, *pair) for pair in zip(distances, curvatures, strict=True)]
            return road.RECORDED_SPACING, np.array(roads)
        if isinstance(settings.curvature, list):
            grid = road.grid(length, road.SCRIPTED_SPACING)
            return road.SCRIPTED_SPACING, np.interp(grid, *np.array(settings.curvature).T)[None]
        grid = road.grid(length, road.MOTORWAY_SPACING)
        bend = 0.0 if self.motorway else settings.curvature
        return road.MOTORWAY_SPACING, np.full_like(grid, bend)[None]

    def join_variants(self, variants: Sequence[Any]) -> None:
        super().join_variants(variants)
        if "curvature" in self.settings.drawn:
            bends = [variant.roads[0, 0] for variant in variants]
            self.roads = np.outer(bends, np.ones(self.roads.shape[1]))
            self.motorway = bool(self.world["motorway"].any())
            self.configure(first_road=np.arange(len(variants)))

    def prepare_for_fitting(self) -> None:
        """The car meets the pushes that the person's did, so that only the steering differs."""
        super().prepare_for_fitting()
        assert self.settings.windows is not None
        recorded, rate = self.settings.windows.columns, self.settings.rate
        before = {name: column[:, :-1] for name, column in recorded.items()}
        offset, heading, _ = lateral.advance(
            before["offset"],
            before["heading"],
            before["wheel_angle"],
            np.diff(recorded["wheel_angle"]) * rate,
            before["speed"],
            before["curvature"],
            self.settings.steering_gain,
            1 / rate,
        )
        self.person["offset_push"][:, 1:] = recorded["offset"][:, 1:] - offset
        self.person["heading_push"][:, 1:] = recorded["heading"][:, 1:] - heading
        self.configure(replaying=True, barrier=1000)

    def _allocate(self, size: int) -> None:
        super()._allocate(size)
        if self.motorway:  # Each row lays its own road, after the roads that all rows share.
            shared = self.roads[: len(self.world)]
            self.roads = np.vstack([shared, np.zeros((size, shared.shape[1]))])

    def start_tables(self) -> tuple[Array, ...]:
        return self.speeds, self.roads, self.tracks

    def step_tables(self) -> tuple[Array, ...]:
        return self.speeds, self.roads, self.person

    def tidied(self, columns: dict[str, Array]) -> dict[str, Array]:
        columns = super().tidied(columns)
        if "lane_width" not in self.settings.model_fields_set:
            return columns
        return columns | {"lane_width": self.per_step(self.by_row.lane_width, columns)}

    def person_controls(self) -> Floats:
        wheel, track, step = self.person["wheel_angle"], self.cars["track"], self.clocks["step"]
        turn = wheel[track, np.minimum(step + 1, self.settings.steps)] - wheel[track, step]
        return turn[:, None] * self.settings.rate

    def scenery(self, row: int) -> dict[str, Any]:
        settings = self.settings_of(row)
        return super().scenery(row) | {
            "road": self.roads[self.cars["road"][row]].copy(),
            "road_spacing": self.spacing,
            **settings.widths,
        }
