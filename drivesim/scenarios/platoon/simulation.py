"""A batch of platoons, with a row for each car."""

from typing import Any, Self

import numpy as np

from drivesim.core.types import Array, Floats, Ints
from drivesim.data.recordings.dataset import Windows
from drivesim.scenarios.car_following import lead
from drivesim.scenarios.car_following.simulation import CarFollowingSimulation
from drivesim.scenarios.platoon import kernel
from drivesim.scenarios.platoon.settings import PlatoonSettings
from drivesim.sim.assistance.automation import NO_FAILURE
from drivesim.sim.simulation import Simulation

_SETTLED = 2.0  # m/s; a car that differs more from its lead's speed is not following it.


class PlatoonSimulation(CarFollowingSimulation):
    """Car following in which each row's lead is the row before, and whole platoons end at once."""

    settings: PlatoonSettings
    settings_type = PlatoonSettings
    car = kernel.Car
    world_fields = kernel.World
    track = kernel.Track
    report = kernel.REPORT
    kernels = kernel.KERNELS
    drawn_fields: tuple[str, ...] = ("distance",)

    def build(self) -> None:
        super().build()
        settings, cars = self.settings, self.settings.rows_per_episode
        per_window = cars if settings.has_person else 1
        self.configure(
            cars=cars,
            ring=settings.ring,
            tracks_per_window=per_window,
            track_count=len(self.starts) // per_window,
        )
        self._has_task = np.isin(np.arange(1, cars + 1), settings.places_with_task)

    def _follow_recording(self, windows: Windows) -> dict[str, Floats]:
        settings = self.settings
        if settings.drives_cases:
            # A platoon drives on for the whole duration, as the wave has yet to pass through it.
            return super()._follow_recording(windows) | {"settles_at": np.array(np.inf)}
        pairs = {
            name: column.reshape(-1, settings.steps + 1)
            for name, column in windows.columns.items()
            if name == "lead_speed" or (settings.has_person and name != "steps")
        }
        self.script = lead.script_of_recording(pairs, 1 / settings.rate)
        tracks = len(self.script)
        starts: dict[str, Any] = {"speed": np.full(tracks, settings.speed, float), "gap": np.nan}
        starts |= {name: pairs[name][:, 0] for name in pairs.keys() & starts.keys()}
        return starts | {
            "last_step": windows.columns["steps"].repeat(tracks // len(windows.starts))
        }

    def prepare_for_scoring(self, *, person_drives: bool) -> None:
        """Unlike a single follower, a platoon cannot drive on through a contact."""
        Simulation.prepare_for_scoring(self, person_drives=person_drives)

    def _allocate(self, size: int) -> None:
        super()._allocate(size)
        self._own_gaps = np.full(size, np.nan)

    def lead_in(self) -> Self:
        """Each driver follows a steady lead of their own, without a task or a failure.

        Cars that began at drawn gaps would make waves of their own on the way to their usual ones.
        """
        twin = self.without_task().resized(self.size // self.settings.rows_per_episode)
        twin.configure(steps=self.settings.lead_in_steps)
        twin.cars[:], twin.clocks[:] = self.cars, self.clocks
        twin.observations[:], twin._percepts[:] = self.observations, self._percepts
        cars = twin.cars
        cars["lead_motion"] = cars["lead_speed"] = cars["speed"]
        cars["segment_end"] = cars["settles_at"] = np.inf
        for name in ("lead_acceleration", "lead_bias", "lead_is_driven", "last_step", "display"):
            cars[name] = 0
        if twin.assistance:
            twin.assistance.thresholds = twin.assistance.thresholds.copy()
            twin.assistance.thresholds["failure_kind"] = NO_FAILURE
        return twin

    def start_after(self, lead_in: Self) -> None:
        """A car keeps its drawn gap if it did not settle, or if it starts in a conflict."""
        cars = lead_in.cars
        has_settled = abs(cars["speed"] - cars["lead_speed"]) < _SETTLED
        has_settled &= lead_in.clocks["step"] == self.settings.lead_in_steps
        world = self.world[self.variants]
        in_conflict = (world["lead"] == lead.CONFLICT) | world["drives_cases"]
        has_settled &= ~(cars["collided"] | (in_conflict & (cars["place"] == 0)))
        self._own_gaps[:] = np.where(has_settled, cars["gap"], np.nan)
        self.clocks["episode"] -= 1
        self.restart(np.arange(self.size))

    def _masses(self, name: str) -> Floats:
        """Every lead but the first is a follower too, and has a follower's mass."""
        return np.where(self.cars["lead_is_driven"], *map(super()._masses, ("mass", name)))

    def start_tables(self) -> tuple[Array, ...]:
        return *super().start_tables(), self.cars, self._has_task, self._own_gaps

    def step_tables(self) -> tuple[Array, ...]:
        return *super().step_tables(), self.cars

    def step_rows(self, controls: Floats) -> int:
        finished = super().step_rows(controls)
        if finished <= 0:
            return finished
        episodes = np.unique(self.finished[:finished] // self.settings.rows_per_episode)
        rows = self.rows_of_all(episodes)
        self.clocks["done"][rows] = True
        self.finished[: len(rows)] = rows
        return len(rows)

    def rows_of(self, place: int) -> slice:
        cars = self.settings.rows_per_episode
        return slice(place * cars, (place + 1) * cars)

    @property
    def lengths(self) -> Ints:
        return self.clocks["step"].copy()

    def first_contacts(self) -> Ints:
        """For each episode, the row of the car that hit another first, or of any if none did."""
        cars = self.settings.rows_per_episode
        times = np.where(self.cars["collided"], self.cars["impact_time"], np.inf)
        return np.arange(0, self.size, cars) + times.reshape(-1, cars).argmin(axis=1)

    def tidied(self, columns: dict[str, Array]) -> dict[str, Array]:
        rows = np.cumsum(columns["time"] == 0) - 1
        cars = rows % self.settings.rows_per_episode + 1
        return {"episode": columns["episode"], "car": cars} | super().tidied(columns)

    def scenery(self, row: Any) -> dict[str, Any]:
        scenery = {"ring": self.settings.ring or 0.0}
        striking = self.cars[self.first_contacts()[row.start // self.settings.rows_per_episode]]
        if striking["collided"]:
            scenery["striking_car"] = int(striking["place"]) + 1
            scenery["impact_speed"] = float(striking["impact_speed"])
        return scenery
