"""The measures of a drive: those of both its parts, and which kind of crash ended it."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from drivesim.core.compiled import step_kernel
from drivesim.core.types import Array, Flags, Floats, Ints, Records
from drivesim.scenarios.car_following import CarFollowing
from drivesim.scenarios.car_following.measures import FollowingMeasures
from drivesim.scenarios.driving.kernel import gap_ahead
from drivesim.scenarios.driving.settings import DrivingSettings
from drivesim.scenarios.lane_keeping.measures import LaneMeasures
from drivesim.sim.measures import Columns, Measured
from drivesim.sim.metric import SHARE, Group, Metric, Rank
from drivesim.sim.simulation import Simulation

_FOLLOWING_FIELDS = [("gap", float), ("speed", float), ("lead_speed", float)]


def _per_distance(events: str, column: str, group: Group) -> Metric:
    return Metric(
        f"{events} per 1,000 km",
        "",
        "ratio",
        column,
        rare=1,
        per="distance",
        scale=1e6,
        meaning=f"{events} in all episodes, over the distance driven in them.",
        group=group,
        rank=Rank.DETAIL,
        noun=f"the number of {events.lower()} per 1,000 km",
    )


@step_kernel
def _interpolate(steps: Records, places: Floats, sampled: Records) -> None:
    """Fill `sampled[n]` with the gap and speeds at the fractional step `places[n]`."""
    for n in range(len(places)):
        place = float(places[n])
        before, after = int(np.floor(place)), int(np.ceil(place))
        share = place % 1
        for row in range(steps.shape[1]):
            earlier, later = steps[before, row], steps[after, row]
            between = sampled[n, row]
            gap = gap_ahead(earlier.gap)
            between.gap = gap + share * (gap_ahead(later.gap) - gap)
            between.speed = earlier.speed + share * (later.speed - earlier.speed)
            between.lead_speed = earlier.lead_speed + share * (
                later.lead_speed - earlier.lead_speed
            )


def _at_followers_rate(
    steps: Records, lengths: Ints, hit_lead: Flags, rate: int
) -> tuple[Records, Ints]:
    """The steps and lengths at car following's rate, so that jerk and braking compare with it."""
    ratio = rate / CarFollowing.rate
    places = np.minimum(np.arange(int(len(steps) / ratio) + 2) * ratio, len(steps) - 1)
    sampled = np.empty((len(places), steps.shape[1]), _FOLLOWING_FIELDS)
    _interpolate(steps, places, sampled)
    return sampled, ((lengths - hit_lead) / ratio).astype(np.int64) + hit_lead


class DrivingMeasures(LaneMeasures, FollowingMeasures):
    """The worst drive has the hardest collision, or else the nearest miss of a lead or a line."""

    settings: DrivingSettings
    metrics: ClassVar = {
        "rear_end_rate": Metric(
            "Episodes with a rear-end crash",
            SHARE,
            "rate",
            "hit_lead",
            meaning="The share of episodes that end with the car hitting the car ahead.",
            group=Group.CRASHES,
            rank=Rank.DETAIL,
            noun="the rate of rear-end crashes",
        ),
        "run_off_rate": Metric(
            "Episodes with a barrier crash",
            SHARE,
            "rate",
            "hit_barrier",
            meaning="The share of episodes that end with the car leaving the road and hitting a "
            "barrier.",
            group=Group.CRASHES,
            rank=Rank.DETAIL,
            noun="the rate of barrier crashes",
        ),
        "run_offs_per_1000km": _per_distance("Barrier crashes", "hit_barrier", Group.CRASHES),
        "departures_per_1000km": _per_distance("Lane departures", "departures", Group.LANE),
    }
    headline: ClassVar = ("rear_end_rate", "departures_per_1000km", "sdlp", "glance_median")
    checked: ClassVar = LaneMeasures.checked + FollowingMeasures.checked
    spreads: ClassVar = {"sdlp": "SDLP (m)", **FollowingMeasures.spreads}
    distributions: ClassVar = FollowingMeasures.distributions | LaneMeasures.distributions
    risk: ClassVar = ("departure_rate", "collision_rate")
    units: ClassVar = LaneMeasures.units | FollowingMeasures.units

    def of_steps(self, steps: Records, lengths: Ints, collided: Flags) -> Measured:
        rate = self.settings.rate
        last = steps[lengths, np.arange(len(lengths))]
        hit_barrier = self._at_barrier(last, collided)
        hit_lead = collided & ~hit_barrier
        lane = super().of_steps(steps, lengths, collided)
        behind = FollowingMeasures(self.settings.following_part).of_steps(
            *_at_followers_rate(steps, lengths, hit_lead, rate), hit_lead
        )
        behind.columns["hard_braking_at"] += self.settings.warm_up
        driven = np.arange(len(steps))[:, None] < lengths
        own = {
            "hit_lead": hit_lead,
            "hit_barrier": hit_barrier,
            "distance": steps["speed"].sum(axis=0, where=driven) / rate,
        }
        return Measured(lane.columns | behind.columns | own, lane.extremes | behind.extremes)

    def samples(self, steps: Records) -> Columns:
        return FollowingMeasures.samples(self, steps) | super().samples(steps)

    def _at_barrier(self, last: Records, collided: Flags) -> Flags:
        """Whether each drive collided, and its `last` step touches a barrier."""
        touching = np.zeros_like(collided)
        if collided.any():
            pose = {name: last[name][collided] for name in ("offset", "heading")}
            touching[collided] = super().ends_in_collision(pose)
        return touching

    def of_simulation(self, simulation: Simulation, collided: Flags) -> Columns:
        return super().of_simulation(simulation, collided & simulation.cars["hit_lead"])

    def of_recorded(self, columns: Columns, present: set[str]) -> Columns:
        kept = {"collided": columns["collided"]}
        return kept | super().of_recorded(columns, present)

    def ends_in_collision(self, last: Mapping[str, Array]) -> Flags:
        return super().ends_in_collision(last) | FollowingMeasures.ends_in_collision(self, last)

    def recorded_scenery(self, columns: Columns) -> dict[str, Any]:
        return super().recorded_scenery(columns) | {"hit_lead": bool(columns["gap"][-1] <= 0)}

    def badness(self, columns: Mapping[str, Array]) -> Floats:
        """A tyre on the line and a time to collision of 2 s are equally bad, and both count 1."""
        return np.maximum(
            columns["max_offset"] / self.settings.room, 2 / (columns["min_ttc"] + 1e-3)
        )

    def harm(self, columns: Mapping[str, Array]) -> Floats:
        return np.nan_to_num(super().harm(columns))
