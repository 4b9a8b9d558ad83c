"""Glances: their durations, NHTSA's three criteria and the AttenD buffer."""

from typing import NamedTuple

import numpy as np

from drivesim.core.compiled import Array, formula, kernel, record_type
from drivesim.core.gaze import CLUSTER, ROAD, TARGETS

LONG_GLANCE = 2.0  # s
NHTSA_LONG_SHARE, NHTSA_MEAN, NHTSA_TOTAL = 0.15, 2.0, 12.0  # share, s, s
NHTSA_PANEL, NHTSA_NEEDED = 24, 21
ATTEND_FULL, ATTEND_LATENCY, ATTEND_GRACE = 2.0, 0.1, 1.0  # s
_LONGEST_COUNTED = 60  # s; longer glances share the last bin


class _Sums:
    buffer: float  # s, AttenD's
    lowest: float
    gaze: int
    dwell: int  # steps, like the lengths below
    away: int
    count: int
    total: int
    longest: int
    long: int  # how many glances
    empty: int


class Histograms(NamedTuple):
    """Counts of glances by their length in steps."""

    by_group: Array  # [groups, 0 for whole glances or 1 for those that the end cut off, length]
    by_target: Array  # [targets, length], whole glances


@formula
def _attend(sums: _Sums, dt: float) -> None:
    """Drain or refill the buffer for the part of this step that lies past any delay."""
    on_road = sums.gaze == ROAD
    delay = ATTEND_LATENCY if on_road else ATTEND_GRACE * (sums.gaze == CLUSTER)
    active = min(max(sums.dwell * dt - delay, 0.0), dt)
    sums.buffer = min(max(sums.buffer + (active if on_road else -active), 0.0), ATTEND_FULL)
    sums.lowest = min(sums.lowest, sums.buffer)
    sums.empty += sums.buffer < 1e-9


@formula
def _end_glance(sums: _Sums, rate: int) -> None:
    sums.count += 1
    sums.total += sums.away
    sums.longest = max(sums.longest, sums.away)
    sums.long += sums.away > LONG_GLANCE * rate
    sums.away = 0


@kernel
def _sum_up(
    steps: Array,
    lengths: Array,
    groups: Array,
    rate: int,
    sums: Array,
    by_group: Array,
    by_target: Array,
) -> None:
    last_bin, dt = by_group.shape[2] - 1, 1 / rate
    for step in range(1, lengths.max() + 1):
        for row in range(len(lengths)):
            if step > lengths[row]:
                continue
            total, gaze = sums[row], steps[step, row].gaze
            if gaze != total.gaze:
                if gaze == ROAD:
                    by_group[groups[row], 0, min(total.away, last_bin)] += 1
                    by_target[total.gaze, min(total.away, last_bin)] += 1
                    _end_glance(total, rate)
                total.gaze, total.dwell = gaze, 0
            total.dwell += 1
            total.away += gaze != ROAD
            _attend(total, dt)
    for row in range(len(lengths)):
        if sums[row].away:
            by_group[groups[row], 1, min(sums[row].away, last_bin)] += 1
            _end_glance(sums[row], rate)


def measure_glances(
    steps: Array, lengths: Array, groups: Array, group_count: int, rate: int
) -> tuple[dict[str, Array], Histograms]:
    """Measures per episode. A glance is an unbroken stretch with the eyes off the road."""
    sums = np.zeros(len(lengths), record_type(_Sums))
    sums["buffer"] = sums["lowest"] = ATTEND_FULL
    bins = min(lengths.max(), _LONGEST_COUNTED * rate) + 1
    counts = np.zeros((group_count, 2, bins), np.int32), np.zeros((len(TARGETS), bins), np.int32)
    _sum_up(steps, lengths, groups, rate, sums, *counts)
    count, total = sums["count"], sums["total"] / rate
    measures = {
        "glance_count": count.astype(np.int32),
        "long_glances": sums["long"].astype(np.int32),
        "glance_max": sums["longest"] / rate,
        "off_road_time": total,
        "off_road_share": sums["total"] / lengths,
        "attend_min": sums["lowest"],
        "attend_empty_share": sums["empty"] / lengths,
        "nhtsa_long_ok": sums["long"] <= np.ceil(NHTSA_LONG_SHARE * count - 1e-9),
        "nhtsa_mean_ok": total <= NHTSA_MEAN * count,
        "nhtsa_total_ok": total <= NHTSA_TOTAL,
    }
    used = sums["longest"].max() + 1
    return measures, Histograms(*(part[..., :used].copy() for part in counts))


def add_histograms(first: Histograms | None, second: Histograms) -> Histograms:
    """The sum of two histograms of any lengths. It reuses the longer one's memory."""
    if first is None:
        return second
    short, long = sorted((first, second), key=lambda counts: counts.by_target.shape[-1])
    for few, many in zip(short, long, strict=True):
        many[..., : few.shape[-1]] += few
    return long
