"""What a driven batch amounts to, episode by episode."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from drivesim.core.compiled import Array
from drivesim.drive import LANE_KEEPING
from drivesim.envs.simulation import Simulation
from drivesim.evaluation.following_measures import measure_following
from drivesim.evaluation.glance_measures import Histograms, measure_glances
from drivesim.evaluation.lane_measures import measure_lane

_RANGE_MARGIN = 0.01  # of a fitted range's size


def severity(columns: dict[str, Array]) -> Array:
    """Larger is worse: collisions first, then the widest swing or the nearest miss."""
    if "max_offset" in columns:
        return np.where(columns["collided"], 1e9 - columns["duration"], columns["max_offset"])
    miss = columns["ade"] if "ade" in columns else -columns["min_ttc"]
    return np.where(columns["collided"], 1e9 + columns["impact_speed"], miss)


@dataclass
class Outcome:
    columns: dict[str, Array]
    glances: Histograms | None = None
    outside: dict[str, int] = field(default_factory=dict)  # episodes beyond each fitted range
    trajectories: dict[str, Array] | None = None
    controls: dict[int, Array] = field(default_factory=dict)  # by episode


def measure_batch(
    simulation: Simulation, steps: Array, groups: tuple[Array, int], ranges: dict[str, list[float]]
) -> Outcome:
    """`groups` is each row's group and their number; `ranges` are those of the agent's fit."""
    settings: Any = simulation.settings
    cars, lengths = simulation.cars, simulation.lengths
    columns = {
        "return": cars["total_reward"],
        "duration": lengths / settings.rate,
        "collided": cars["collided"],
    }
    if settings.scenario == LANE_KEEPING:
        measures, met = measure_lane(steps, lengths, settings)
    else:
        measures, met = measure_following(steps, lengths, cars["collided"])
        columns |= {
            name: np.where(cars["collided"], cars[name], np.nan)
            for name in simulation.impact_fields
        }
    outcome = Outcome(columns | measures)
    if settings.scenario == LANE_KEEPING or settings.has_task:
        glances, outcome.glances = measure_glances(steps, lengths, *groups, settings.rate)
        if settings.task_time is not None:
            glances["task_done"] = cars["task_steps"] >= simulation.world["task_steps"]
            glances["nhtsa_total_ok"] &= glances["task_done"]
        else:
            glances = {name: values for name, values in glances.items() if "nhtsa" not in name}
        outcome.columns |= glances
    anywhere = outcome.columns["outside_fitted_range"] = np.zeros(simulation.size, bool)
    for name in met.keys() & ranges.keys():
        (low, high), (lowest, highest) = ranges[name], met[name]
        margin = _RANGE_MARGIN * (high - low) + 1e-9
        outside = (lowest < low - margin) | (highest > high + margin)
        outcome.outside[name] = int(outside.sum())
        anywhere |= outside
    return outcome
