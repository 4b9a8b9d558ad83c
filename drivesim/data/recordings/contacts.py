"""A gap of zero or less: a collision, a sensor's way to say "no lead", or a tracking fault."""

import numpy as np

from drivesim.core.types import Flags, Floats
from drivesim.data.recordings.samples import Samples, changes

_SLACK = 0.5  # m of a gap's last step that noise may account for
_HARDEST = 10.0  # m/s² by which the closing speed can grow
_CREEPING = 0.1  # m/s; below this closing speed, an overlap is the noise of standing cars.
_IMPACT = 2.0  # m/s; above this closing speed, an overlap is a collision even if the cars part.


def settle_contacts(samples: Samples) -> None:
    """End a piece with a gap of 0 at each collision, and drop every other closed gap."""
    closed = samples["gap"] <= 0
    if not closed.any():
        return
    collision = np.zeros_like(closed) if samples.crash_free else _collisions(samples)
    stretch = np.cumsum(changes(samples["piece"], closed))
    aftermath = np.isin(stretch, stretch[collision]) & ~collision
    spurious = closed & ~collision & ~aftermath
    samples.frame["gap"] = np.where(collision, 0.0, samples["gap"])
    samples.drop(aftermath, "after a collision")
    reason = "with a gap of 0 or less but no collision (no lead, or a fault)"
    samples.drop(spurious[~aftermath], reason)
    follows_closed = np.roll(closed, 1)
    kept = collision | ~closed
    samples.cut(follows_closed[kept], "closed gap")


def _closing_speed(samples: Samples) -> Floats:
    """How fast the gap closes (m/s), by the two speeds if both are there. `[rows]`"""
    if samples.has("speed", "lead_speed"):
        return samples["speed"] - samples["lead_speed"]
    steps = np.diff(samples["time"], prepend=0)
    return np.diff(-samples["gap"], prepend=0) / np.where(steps > 0, steps, np.inf)


def _collisions(samples: Samples) -> Flags:
    """The rows at which the gap closes, and the speeds of the row before explain that. `[rows]`"""
    gap = samples["gap"]
    gap_before = np.roll(gap, 1)
    closing = _closing_speed(samples)
    closing_before = np.roll(closing, 1)
    closes = (gap <= 0) & (gap_before > 0) & ~changes(samples["piece"])

    step = np.diff(samples["time"], prepend=0)
    largest_change = 1.2 * np.maximum(closing_before, 0) * step + _HARDEST * step**2 / 2 + _SLACK
    explained = gap_before - gap <= largest_change

    # A gap that stays closed until the episode ends needs less speed to count as a collision.
    stretch = np.cumsum(changes(samples["episode"], gap <= 0))
    is_last_row = np.roll(changes(samples["episode"]), -1)
    stays_closed = np.isin(stretch, stretch[is_last_row])
    least_speed = np.where(stays_closed, np.where(gap == 0, 0, _CREEPING), _IMPACT)
    # Where the lead is lost, its speed often reads 0 too, so the row before must be closing in.
    speed = np.where(gap_before > _SLACK, closing_before, np.maximum(closing, closing_before))
    return closes & explained & (speed > least_speed)
