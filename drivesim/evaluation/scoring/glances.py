"""Glances: their durations, NHTSA's three criteria and the AttenD buffer."""

from typing import NamedTuple

import numpy as np

from drivesim.core import attend
from drivesim.core.compiled import formula, record_type, step_kernel
from drivesim.core.gaze import ROAD, TARGETS
from drivesim.core.types import Array, Floats, Ints, Records
from drivesim.evaluation.scoring.statistics import Groups

LONG_GLANCE = 2.0  # s

NHTSA_LONG_SHARE = 0.15  # of a task's glances may be long
NHTSA_MEAN = 2.0  # s, the longest mean glance
NHTSA_TOTAL = 12.0  # s, the longest total time with the eyes off the road

_LONGEST_COUNTED = 60  # s; longer glances share the last bin
_WHOLE, _CUT_OFF = 0, 1


class _Sums:
    """What is added up over one episode."""

    buffer: float  # s left in AttenD's buffer
    lowest_buffer: float  # s
    empty_steps: int  # with nothing in the buffer
    gaze: int  # the present target
    dwell: int  # steps on the present target
    glance_steps: int  # of the present glance, which may pass over several targets
    off_road_steps: int  # of all finished glances
    longest_steps: int
    glances: int
    long_glances: int


class Histograms(NamedTuple):
    """Counts of glances by their length in steps.

    Attributes:
        by_group: `[groups, 2, length]`, the whole glances and those that an episode's end cut off.
            Each glance counts with the weight of its episode.
        by_target: `[targets, length]`, the whole glances.
    """

    by_group: Floats
    by_target: Ints


@formula
def _update_buffer(sums: _Sums, dt: float) -> None:
    change = attend.buffer_change(sums.gaze, sums.dwell, dt)
    sums.buffer = min(max(sums.buffer + change, 0.0), attend.FULL)
    sums.lowest_buffer = min(sums.lowest_buffer, sums.buffer)
    sums.empty_steps += sums.buffer < 1e-9


@formula
def _end_glance(sums: _Sums, rate: int) -> None:
    sums.glances += 1
    sums.long_glances += sums.glance_steps > LONG_GLANCE * rate
    sums.off_road_steps += sums.glance_steps
    sums.longest_steps = max(sums.longest_steps, sums.glance_steps)
    sums.glance_steps = 0


@step_kernel
def _sum_up(
    steps: Records,
    lengths: Ints,
    groups: Ints,
    weights: Floats,
    rate: int,
    all_sums: Records,
    by_group: Floats,
    by_target: Ints,
) -> None:
    last_bin = by_group.shape[2] - 1
    dt = 1 / rate
    for step in range(1, len(steps)):
        for row in range(len(lengths)):
            if step > lengths[row]:
                continue
            sums = all_sums[row]
            gaze = steps[step, row].gaze
            if gaze != sums.gaze:
                if gaze == ROAD:
                    length = min(sums.glance_steps, last_bin)
                    by_group[groups[row], _WHOLE, length] += weights[row]
                    by_target[sums.gaze, length] += 1
                    _end_glance(sums, rate)
                sums.gaze = gaze
                sums.dwell = 0
            sums.dwell += 1
            sums.glance_steps += gaze != ROAD
            _update_buffer(sums, dt)
    for row in range(len(lengths)):
        sums = all_sums[row]
        if sums.glance_steps:
            by_group[groups[row], _CUT_OFF, min(sums.glance_steps, last_bin)] += weights[row]
            _end_glance(sums, rate)


def measure_glances(
    steps: Records, lengths: Ints, groups: Groups, rate: int
) -> tuple[dict[str, Array], Histograms]:
    """The measures of each episode's glances. A glance is an unbroken stretch off the road.

    Args:
        steps: `[step, episode]`, with the field `gaze`.
        lengths: The number of steps of each episode.
        groups: Each episode's independent group and weight.
        rate: Steps per second.
    """
    sums = np.zeros(len(lengths), record_type(_Sums))
    sums["buffer"] = sums["lowest_buffer"] = attend.FULL
    bins = min(int(lengths.max()), _LONGEST_COUNTED * rate) + 1
    by_group = np.zeros((groups.size, 2, bins))
    by_target = np.zeros((len(TARGETS), bins), np.int32)
    _sum_up(
        steps[: lengths.max() + 1],
        lengths,
        groups.numbers,
        groups.weights,
        rate,
        sums,
        by_group,
        by_target,
    )
    count = sums["glances"]
    off_road_time = sums["off_road_steps"] / rate
    measures = {
        "glance_count": count.astype(np.int32),
        "long_glances": sums["long_glances"].astype(np.int32),
        "glance_max": sums["longest_steps"] / rate,
        "off_road_time": off_road_time,
        "off_road_share": sums["off_road_steps"] / lengths,
        "attend_min": sums["lowest_buffer"],
        "attend_empty_share": sums["empty_steps"] / lengths,
        "nhtsa_long_ok": sums["long_glances"] <= np.ceil(NHTSA_LONG_SHARE * count - 1e-9),
        "nhtsa_mean_ok": off_road_time <= NHTSA_MEAN * count,
        "nhtsa_total_ok": off_road_time <= NHTSA_TOTAL,
    }
    used = sums["longest_steps"].max() + 1
    return measures, Histograms(by_group[..., :used].copy(), by_target[..., :used].copy())


def add_histograms(first: Histograms | None, second: Histograms) -> Histograms:
    """The sum of two histograms of any lengths. The longer one's memory is reused for it."""
    if first is None:
        return second
    shorter, longer = sorted((first, second), key=lambda counts: counts.by_target.shape[-1])
    length = shorter.by_target.shape[-1]
    longer.by_group[..., :length] += shorter.by_group
    longer.by_target[..., :length] += shorter.by_target
    return longer
