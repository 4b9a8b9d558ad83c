"""Whether the columns of a recording agree with physics and with each other."""

from typing import NamedTuple

import numpy as np

from drivesim.data.recordings.samples import Samples, changes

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
_LANE_JUMP = 1.5  # m in one step; less than any lane, and more than a tracker's noise
_FASTEST_DRIFT = 3.0  # m/s sideways
_RARE = 0.02  # share of the rows
_OPEN_ROAD = 14.0  # m/s
_WIDEST_WHEEL = 0.6  # rad RMS; more cannot be lane keeping at open-road speed


def impossible(samples: Samples, name: str) -> np.ndarray:
    """The rows in which a column is beyond what a car can do."""
    low, high, _ = _LIMITS.get(name, (-np.inf, np.inf, ""))
    return (samples[name] < low) | (samples[name] > high)


def check_limits(samples: Samples, *, known_units: bool) -> None:
    """Refuse impossible values. With `known_units`, a few are tracking faults, and are dropped."""
    for name in samples.measured:
        beyond = impossible(samples, name)
        if name == "lead_speed" and "gap" in samples.frame:
            beyond &= samples["gap"] > 0  # without a lead, its speed is a filler such as -1
        if known_units and beyond.mean() < _RARE:
            samples.drop(beyond, f"with an impossible {name}")
        elif beyond.any():
            at = int(beyond.argmax())
            problem = f"{samples[name][at]:g} {_LIMITS[name][2]} is not possible"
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


def cut_at_new_leads(samples: Samples) -> None:
    """A gap that jumps means another lead, as after a cut-in."""
    change, implied = _steps(samples, "gap", _opening(samples))
    # A wrong unit scales every change alike, and must not pass for a series of jumps.
    jumps = (np.abs(change - implied) > _JUMP) & (np.abs(change) > _JUMP + 4 * np.abs(implied))
    samples.cut(jumps, "jumps of the gap")


def cut_at_new_lanes(samples: Samples) -> None:
    """An offset that jumps is measured from another lane."""
    if np.abs(np.diff(samples["offset"])).max(initial=0) <= _LANE_JUMP:
        return
    told = {"speed", "heading"} <= set(samples.frame)
    drift = samples["speed"] * samples["heading"] if told else np.zeros(len(samples.frame))
    change, implied = _steps(samples, "offset", drift)
    usual = np.maximum(_LANE_JUMP, _FASTEST_DRIFT * np.diff(samples["time"], prepend=0))
    jumps = np.abs(change) > usual + 4 * np.abs(implied)
    if jumps.mean() < _RARE:  # more are a wrong unit, which the other checks name
        samples.cut(jumps, "jumps of the offset")


class _Verdict(NamedTuple):
    wrong: np.ndarray  # the rows of the pieces in which a value does not follow its rate
    mostly: bool  # whether those outweigh the pieces in which it does
    seen: str  # the plainest case, with {} for what implies the change
    at: int  # its position


def _judge(
    group: np.ndarray, change: np.ndarray, implied: np.ndarray, noise: float
) -> tuple[np.ndarray, np.ndarray]:
    """Which groups of spans show a wrong ratio or a steady drift, and which show a right ratio."""
    count = np.maximum(np.bincount(group), 1)
    power = np.bincount(group, implied**2) + 1e-30
    ratio = np.bincount(group, implied * change) / power
    scatter = np.bincount(group, (change - ratio[group] * implied) ** 2)
    error = np.sqrt(scatter / np.maximum(count - 1, 1) / power)
    signal = np.maximum(power, np.bincount(group, change**2)) / count
    scaled = (ratio + 3 * error < _RATIOS[0]) | (ratio - 3 * error > _RATIOS[1])
    drifting = np.abs(np.bincount(group, change - implied)) / count > 10 * noise
    wrong = (scaled & (count >= 3) & (signal > noise**2)) | drifting
    return wrong, ~wrong & (signal > noise**2) & (ratio > _RATIOS[0]) & (ratio < _RATIOS[1])


def _contradictions(samples: Samples, value: str, rate: np.ndarray, noise: float) -> _Verdict:
    """Test each piece, and then the rest together, for whether `value` follows `rate`.

    `noise` is the rate below which nothing can be told. Such pieces count for neither side.
    """
    starts = changes(samples["piece"], np.floor(samples["time"] / _SPAN))
    span = np.cumsum(starts) - 1
    change, implied = (np.bincount(span, step) / _SPAN for step in _steps(samples, value, rate))
    piece = np.cumsum(changes(samples["piece"][starts])) - 1
    bad, good = _judge(piece, change, implied, noise)
    wrong = bad[piece]
    mostly = bad.any() and bad.sum() >= good.sum() and wrong.sum() >= good[piece].sum()
    if _judge(wrong.astype(np.int64), change, implied, noise)[0][0]:
        wrong, mostly = np.ones_like(wrong), True
    worst = int((np.abs(change - implied) * wrong).argmax())
    seen = f"it changes by {change[worst] * _SPAN:.3g} m where {{}} {implied[worst] * _SPAN:.3g} m"
    return _Verdict(wrong[span], bool(mostly), seen, int(np.flatnonzero(starts)[worst]))


def _drop_pieces(samples: Samples, wrong: np.ndarray, reason: str) -> None:
    if wrong.any():
        names = [str(name) for name in samples.frame["episode"][wrong].unique()]
        listed = ", ".join(names[:3]) + ", ..." * (len(names) > 3)
        samples.drop(wrong, f"{reason} (episode {listed})")


def check_following(samples: Samples, *, known_units: bool) -> None:
    """Drop the pieces whose gap contradicts the speeds. If most do, a unit is wrong: refuse."""
    verdict = _contradictions(samples, "gap", _opening(samples), noise=0.2)
    if verdict.mostly and not known_units:
        problem = f"the gap contradicts the speeds: {verdict.seen.format('they imply')}"
        hint = "if units are mixed, add --unit COLUMN=UNIT"
        raise samples.fault("gap", verdict.at, f"{problem}; {hint}")
    _drop_pieces(samples, verdict.wrong, "whose gap contradicts the speeds")


def _heading_verdict(samples: Samples) -> _Verdict:
    return _contradictions(samples, "offset", samples["speed"] * samples["heading"], noise=0.03)


def heading_fits(samples: Samples) -> bool:
    """Whether the heading is possible, and agrees with offset and speed in every piece."""
    return not (impossible(samples, "heading").any() or _heading_verdict(samples).wrong.any())


def check_heading(samples: Samples) -> None:
    """Drop the pieces whose offset contradicts the heading. If most do, refuse."""
    verdict = _heading_verdict(samples)
    if verdict.mostly:
        seen = verdict.seen.format("speed and heading imply")
        problem = f"the offset contradicts the heading: {seen}"
        hint = "check units and signs (--unit COLUMN=UNIT)"
        raise samples.fault("offset", verdict.at, f"{problem}; {hint}")
    _drop_pieces(samples, verdict.wrong, "whose offset contradicts the heading")


def check_wheel(samples: Samples) -> None:
    """Refuse a wheel angle in degrees. A missing column is taken to be as on an open road."""
    frame = samples.frame
    wheel = samples["wheel_angle"] * (samples["speed"] > _OPEN_ROAD if "speed" in frame else 1)
    weaving = "heading" in frame and np.median(np.abs(samples["heading"])) >= 0.02
    winding = "curvature" in frame and np.abs(samples["curvature"]).max() >= 0.004
    if not (weaving or winding) and np.sqrt(np.mean(wheel**2)) > _WIDEST_WHEEL:
        at = int(np.abs(wheel).argmax())
        problem = f"{wheel[at]:g} rad is too much on an open road; add --unit wheel_angle=deg"
        slow = ", or for slow driving --column speed=HEADER" * ("speed" not in frame)
        raise samples.fault("wheel_angle", at, problem + slow)
