"""Crash cases: a recorded lead that carries on after its recording, until the conflict is over."""

import numpy as np

from drivesim.core.types import Floats, Ints, Records
from drivesim.scenarios.car_following import lead

LONGEST_CASE = 30.0
"""Seconds. A lead profile with a longer episode is taken for ordinary driving."""

_LAST_MOMENTS = 0.3  # Seconds at the end of a case, over which the lead's braking is averaged.
_STILL_BRAKING = 0.5  # m/s²; a lead that slows more gently at the end holds its speed afterwards.


def script_of_cases(speeds: Floats, lengths: Ints, dt: float) -> tuple[Records, Floats]:
    """The lead's segments `[cases, n]`, and the time (s) from which each lead holds its speed.

    A lead that is braking when its recording ends goes on braking as hard, until it stands.

    Args:
        speeds: `[cases, samples]` in m/s. A shorter case repeats its last speed.
        lengths: The recorded steps of each case.
        dt: Seconds per step.
    """
    cases = np.arange(len(speeds))
    span = np.minimum(round(_LAST_MOMENTS / dt), lengths)
    last_speed = speeds[cases, lengths]
    deceleration = (speeds[cases, lengths - span] - last_speed) / (span * dt)
    brakes_on = deceleration >= _STILL_BRAKING
    stopping_time = np.where(brakes_on, last_speed / np.maximum(deceleration, _STILL_BRAKING), 0)
    settles_at = lengths * dt + stopping_time

    script = lead.script_of_recording({"lead_speed": np.pad(speeds, ((0, 0), (0, 1)), "edge")}, dt)
    script["acceleration"][cases, lengths] = np.where(brakes_on, -deceleration, 0)
    script["end"][cases, lengths] = settles_at
    script["speed"][cases, lengths + 1] = np.where(brakes_on, 0, last_speed)
    script["end"][cases, lengths + 1] = np.inf
    return script, settles_at
