"""The measures of a platoon: its waves and its flow, and car following's over all of its cars."""

from collections.abc import Callable, Mapping
from typing import Any, ClassVar

import numpy as np

from drivesim.core.longitudinal import CAR_LENGTH
from drivesim.core.types import Array, Floats, Records
from drivesim.scenarios.car_following.measures import FollowingMeasures
from drivesim.scenarios.platoon.settings import PlatoonSettings
from drivesim.scenarios.platoon.waves import TREND_TIME, speed_statistics
from drivesim.sim.measures import Columns, Intervene
from drivesim.sim.metric import Group, Metric, Rank
from drivesim.sim.simulation import Simulation

_STILL = 1e-6  # m/s; a lead whose waves are smaller has none to amplify.
_HOUR = 3600  # s

_OF_THE_CRASH = (
    *("impact_time", "impact_speed", "delta_v", "lead_delta_v"),
    *("injury_risk", "follower_injury_risk", "lead_injury_risk"),
)
_OF_GLANCES = ("glance", "long_glances", "off_road", "attend", "task", "nhtsa")
_LEAST = ("min_gap", "min_ttc", "attend_min")
_SUMMED = ("distance", "warnings", "interventions", "time_driven")
_MET_BY_ALL = ("task_done", "nhtsa_long_ok", "nhtsa_mean_ok", "nhtsa_total_ok")


def _over_cars(name: str, values: Array) -> Array:
    """One value for each episode, from a measure `[episodes, cars]` that may be NaN."""
    if name.startswith("drawn_"):
        return values[:, 0]
    if values.dtype == bool:
        return values.all(axis=1) if name in _MET_BY_ALL else values.any(axis=1)
    if name in _LEAST:
        return values.min(axis=1)
    if name in _SUMMED:
        return values.sum(axis=1)
    known = np.count_nonzero(~np.isnan(values), axis=1)
    return np.nansum(values, axis=1) / np.where(known, known, np.nan)


class PlatoonMeasures(FollowingMeasures):
    """The worst drive has the hardest collision, or else the least time to collision."""

    settings: PlatoonSettings
    metrics: ClassVar = {
        "amplification": Metric(
            "Amplification of waves, from the lead to the last car",
            "",
            "ratio",
            "last_wave_sd",
            per="lead_wave_sd",
            meaning="The SD of the last car's speed over that of the lead's, each less its centred "
            "30 s mean. Above 1, disturbances grow along the platoon.",
            group=Group.PLATOON,
            rank=Rank.ANSWER,
            noun="the amplification of waves",
        ),
        "mean_speed": Metric(
            "Mean speed of the platoon",
            "m/s",
            "mean",
            "mean_speed",
            meaning="The speed, averaged over all followers and the whole drive.",
            group=Group.PLATOON,
            rank=Rank.OUTCOME,
            noun="the mean speed",
        ),
        "speed_sd": Metric(
            "Standard deviation of a car's speed",
            "m/s",
            "mean",
            "speed_sd",
            meaning="How much each follower's speed varies over the drive, averaged over the cars.",
            group=Group.PLATOON,
            rank=Rank.ANSWER,
            noun="the standard deviation of speed",
        ),
        "flow": Metric(
            "Flow of cars",
            "1/h",
            "mean",
            "flow",
            meaning="How many cars of such traffic pass a point in an hour: the mean speed over "
            "the mean distance from one front bumper to the next.",
            group=Group.PLATOON,
            rank=Rank.OUTCOME,
            noun="the flow",
        ),
    }
    headline: ClassVar = ("amplification", "speed_sd", "flow", "collision_rate")
    positions: ClassVar = {
        "speed_sd": "SD of speed (m/s)",
        "wave_sd": "SD of speed less its 30 s mean (m/s)",
    }
    spreads: ClassVar = {
        "speed_sd": "SD of speed (m/s)",
        "flow": "Flow (1/h)",
        "min_ttc": "Minimum time to collision (s)",
    }

    def of_simulation(self, simulation: Simulation, collided: Any) -> Columns:
        found = super().of_simulation(simulation, collided)
        return {name: values for name, values in found.items() if name != "resolved"}

    def by_episode(
        self, columns: Columns, simulation: Any, steps: Records
    ) -> tuple[Columns, Columns]:
        cars, contacts = self.settings.rows_per_episode, simulation.first_contacts()
        distracted = np.array(self.settings.places_with_task) - 1
        found = {}
        for name, values in columns.items():
            counted = distracted if name.startswith(_OF_GLANCES) else slice(None)
            found[name] = _over_cars(name, values.reshape(-1, cars)[:, counted])
        found |= {name: columns[name][contacts] for name in _OF_THE_CRASH}
        striking = contacts % cars + 1
        struck = striking - 1 if self.settings.ring is None else (striking - 2) % cars + 1
        found["striking_car"] = np.where(found["collided"], striking, np.nan)
        found["struck_car"] = np.where(found["collided"], struck, np.nan)

        lengths, reach = simulation.lengths, round(TREND_TIME / 2 * self.settings.rate)
        launch = self.settings.launch_steps
        statistics = speed_statistics(steps["speed"][launch:], lengths - launch, reach)
        means, sds, waves = (part.reshape(-1, cars) for part in statistics)
        _, lead_sd, lead_waves = speed_statistics(
            steps["lead_speed"][:, ::cars], lengths[::cars], reach
        )
        if self.settings.ring is not None:
            lead_sd = lead_waves = np.full(len(means), np.nan)
        has_waves = lead_waves > _STILL
        spacing = found.pop("mean_gap") + CAR_LENGTH
        found |= {
            "lead_wave_sd": np.where(has_waves, lead_waves, 0.0),
            "last_wave_sd": np.where(has_waves, waves[:, -1], 0.0),
            "amplification": waves[:, -1] / np.where(has_waves, lead_waves, np.nan),
            "mean_speed": means.mean(axis=1),
            "speed_sd": sds.mean(axis=1),
            "flow": _HOUR * means.mean(axis=1) / spacing,
        }
        positions = {"speed_sd": (lead_sd, sds), "wave_sd": (lead_waves, waves)}
        return found, {name: np.column_stack(parts) for name, parts in positions.items()}

    def against_person(
        self, simulation: Simulation, steps: Records, shadow: Callable[[Intervene], object]
    ) -> Columns:
        return {}

    def typicality(self, columns: Mapping[str, Array]) -> Floats:
        return columns["speed_sd"]
