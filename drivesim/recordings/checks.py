"""Whether the columns of a recording agree with physics and with each other."""

import numpy as np

from drivesim.recordings.samples import Samples, changes

_LIMITS = {
    "speed": (-0.5, 70.0, "m/s"),
    "lead_speed": (-0.5, 70.0, "m/s"),
    "gap": (-np.inf, 10_000.0, "m"),
    "offset": (-150.0, 150.0, "m"),
    "heading": (-1.6, 1.6, "rad"),
    "wheel_angle": (-10.001, 10.001, "rad"),
    "curvature": (-0.1, 0.1, "1/m"),
}
_SPAN = 2.0  # s; long enough to average out measurement noise
_RATIOS = (0.55, 1.7)  # feet for metres give 3.3, and mph for m/s 0.45
_JUMP = 2.0  # m in one step that the speeds do not explain
_WIDEST_WHEEL = 0.6  # rad RMS; more cannot be lane keeping at open-road speed


def check_limits(samples: Samples) -> None:
    for name in samples.measured:
        low, high, unit = _LIMITS.get(name, (-np.inf, np.inf, ""))
        if (beyond := (samples[name] < low) | (samples[name] > high)).any():
            at = int(beyond.argmax())
            problem = f"{samples[name][at]:g} {unit} is not possible"
            raise samples.fault(name, at, f"{problem}; if the unit differs, add --unit {name}=UNIT")


def _steps(samples: Samples, value: str, rate: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The change of a column since the row before, and the change that its rate implies."""
    within = ~changes(samples["piece"])
    if value == "gap":
        within &= samples["gap"] > 0  # a collision cuts its step short
    implied = (rate + np.roll(rate, 1)) / 2 * np.diff(samples["time"], prepend=0)
    return np.diff(samples[value], prepend=0) * within, implied * within


def _opening(samples: Samples) -> np.ndarray:
    return samples["lead_speed"] - samples["speed"]


def cut_at_jumps(samples: Samples) -> None:
    """A gap that jumps means another lead, as after a cut-in."""
    change, implied = _steps(samples, "gap", _opening(samples))
    # A wrong unit scales every change alike, and must not pass for a series of jumps.
    jumps = (np.abs(change - implied) > _JUMP) & (np.abs(change) > _JUMP + 4 * np.abs(implied))
    samples.cut(jumps, "jumps of the gap")


def _contradictions(
    samples: Samples, value: str, rate: np.ndarray, noise: float
) -> tuple[np.ndarray, str, int]:
    """Which rows belong to pieces whose `value` does not follow `rate`, and the plainest case.

    Each piece, and the whole file, is tested for a wrong ratio and for a steady drift.
    `noise` is the rate below which nothing can be told.
    """
    starts = changes(samples["piece"], np.floor(samples["time"] / _SPAN))
    span = np.cumsum(starts) - 1
    change, implied = (np.bincount(span, step) / _SPAN for step in _steps(samples, value, rate))
    wrong = np.zeros(len(change), bool)
    piece = np.cumsum(changes(samples["piece"][starts])) - 1
    for group in (piece, np.zeros_like(piece)):
        count = np.bincount(group)
        power = np.bincount(group, implied**2) + 1e-30
        ratio = np.bincount(group, implied * change) / power
        scatter = np.bincount(group, (change - ratio[group] * implied) ** 2)
        error = np.sqrt(scatter / np.maximum(count - 1, 1) / power)
        signal = np.maximum(power, np.bincount(group, change**2)) / count
        scaled = (ratio + 3 * error < _RATIOS[0]) | (ratio - 3 * error > _RATIOS[1])
        drifting = np.abs(np.bincount(group, change - implied)) / count > 10 * noise
        wrong |= ((scaled & (count >= 3) & (signal > noise**2)) | drifting)[group]
        if wrong.any():
            break
    worst = int((np.abs(change - implied) * wrong).argmax())
    seen = f"it changes by {change[worst] * _SPAN:.3g} m where {{}} {implied[worst] * _SPAN:.3g} m"
    return wrong[span], seen, int(np.flatnonzero(starts)[worst])


def check_following(samples: Samples, *, known_units: bool) -> None:
    """In a published format a contradiction is a tracking fault; elsewhere it is a wrong unit."""
    wrong, seen, at = _contradictions(samples, "gap", _opening(samples), noise=0.2)
    if known_units:
        samples.drop(wrong, "whose gap contradicts the speeds")
    elif wrong.any():
        problem = f"the gap contradicts the speeds: {seen.format('they imply')}"
        raise samples.fault("gap", at, f"{problem}; if units are mixed, add --unit COLUMN=UNIT")


def check_lane(samples: Samples) -> None:
    wrong, seen, at = _contradictions(
        samples, "offset", samples["speed"] * samples["heading"], 0.03
    )
    if wrong.any():
        problem = f"the offset contradicts the heading: {seen.format('speed and heading imply')}"
        raise samples.fault("offset", at, f"{problem}; check units and signs (--unit COLUMN=UNIT)")
    wheel = samples["wheel_angle"] * (samples["speed"] > 14)
    steady = (
        np.median(np.abs(samples["heading"])) < 0.02 and np.abs(samples["curvature"]).max() < 0.004
    )
    if steady and np.sqrt(np.mean(wheel**2)) > _WIDEST_WHEEL:
        at = int(np.abs(wheel).argmax())
        problem = f"{wheel[at]:g} rad is too much at this speed; add --unit wheel_angle=deg"
        raise samples.fault("wheel_angle", at, problem)
