"""A gap of zero or less: a collision, a sensor's way to say "no lead", or a tracking fault."""

import numpy as np

from drivesim.data.recordings.samples import Samples, changes

_SLACK = 0.5  # m of a gap's last step that noise may account for
_HARDEST = 10.0  # m/s² by which the closing speed can grow
_CREEPING = 0.1  # m/s; slower than this, an overlap is the noise of standing cars
_IMPACT = 2.0  # m/s; faster than this, an overlap is a collision even if the cars part again


def _closing(samples: Samples) -> np.ndarray:
    if {"speed", "lead_speed"} <= set(samples.frame):
        return samples["speed"] - samples["lead_speed"]
    steps = np.diff(samples["time"], prepend=0)
    return np.diff(-samples["gap"], prepend=0) / np.where(steps > 0, steps, np.inf)


def _collisions(samples: Samples) -> np.ndarray:
    """The rows at which a gap closes as the speeds before say that it must."""
    gap, closing = samples["gap"], _closing(samples)
    gap_before, closing_before = np.roll(gap, 1), np.roll(closing, 1)
    step = np.diff(samples["time"], prepend=0)
    reach = 1.2 * np.maximum(closing_before, 0) * step + _HARDEST * step**2 / 2 + _SLACK
    closes = (gap <= 0) & (gap_before > 0) & ~changes(samples["piece"])
    run = np.cumsum(changes(samples["episode"], gap <= 0))
    ends_episode = np.isin(run, run[np.roll(changes(samples["episode"]), -1)])
    slowest = np.where(ends_episode, np.where(gap == 0, 0, _CREEPING), _IMPACT)
    # Where the lead is lost, its speed often reads 0 too, so the row before must be closing in.
    speed = np.where(gap_before > _SLACK, closing_before, np.maximum(closing, closing_before))
    return closes & (gap_before - gap <= reach) & (speed > slowest)


def settle_contacts(samples: Samples) -> None:
    """End a piece with a gap of 0 at each collision, and drop every other closed gap."""
    closed = samples["gap"] <= 0
    if not closed.any():
        return
    hit = np.zeros_like(closed) if samples.crash_free else _collisions(samples)
    run = np.cumsum(changes(samples["piece"], closed))
    aftermath = np.isin(run, run[hit]) & ~hit
    false = closed & ~hit & ~aftermath
    samples.frame["gap"] = np.where(hit, 0.0, samples["gap"])
    samples.drop(aftermath, "after a collision")
    samples.drop(
        false[~aftermath], "with a gap of 0 or less but no collision (no lead, or a fault)"
    )
    samples.cut(np.roll(closed, 1)[hit | ~closed], "closed gap")
