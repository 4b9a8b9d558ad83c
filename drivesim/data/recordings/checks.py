"""Whether the columns of a recording agree with physics and with each other."""

from typing import NamedTuple

import numpy as np

from drivesim.core.types import Flags, Floats, Ints
from drivesim.data.recordings.samples import Samples, changes
from drivesim.data.recordings.wording import first_few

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
# The accepted ratios of a change to the implied change. Feet for metres give 3.3, and mph for m/s
# give 0.45.
_RATIOS = (0.55, 1.7)
_JUMP = 2.0  # m in one step that the speeds do not explain
_LANE_JUMP = 1.5  # m in one step; less than any lane, and more than a tracker's noise
_FASTEST_DRIFT = 3.0  # m/s sideways
_REVERSING = 1.5  # m/s backwards; more than the noise of a gap explains
_RARE = 0.02  # share of the rows
_OPEN_ROAD = 14.0  # m/s
_WIDEST_WHEEL = 0.6  # rad RMS; more cannot be lane keeping at open-road speed


def impossible(samples: Samples, name: str) -> Flags:
    """The rows in which a column is beyond what a car can do."""
    low, high, _ = _LIMITS.get(name, (-np.inf, np.inf, ""))
    return (samples[name] < low) | (samples[name] > high)


def check_limits(samples: Samples, *, known_units: bool) -> None:
    """Refuse impossible values. With `known_units`, a few are tracking faults, and are dropped."""
    for name in samples.measured:
        beyond = impossible(samples, name)
        if name == "lead_speed" and "gap" in samples.frame:
            beyond &= samples["gap"] > 0  # Without a lead, its speed is a filler such as -1.
        if known_units and beyond.mean() < _RARE:
            samples.drop(beyond, f"with an impossible {name}")
        elif beyond.any():
            at = int(beyond.argmax())
            problem = f"{samples[name][at]:g} {_LIMITS[name][2]} is not possible"
            raise samples.fault(name, at, f"{problem}; if the unit differs, add --unit {name}=UNIT")


def _steps(samples: Samples, value: str, rate: Floats) -> tuple[Floats, Floats]:
    """A column's change since the row before, and the change that its `rate` implies. `[rows]`"""
    within = ~changes(samples["piece"])
    if value == "gap":
        within &= samples["gap"] > 0  # A collision cuts its step short.
    implied = (rate + np.roll(rate, 1)) / 2 * np.diff(samples["time"], prepend=0)
    return np.diff(samples[value], prepend=0) * within, implied * within


def _opening(samples: Samples) -> Floats:
    """How fast the speeds say that the gap opens (m/s). `[rows]`"""
    return samples["lead_speed"] - samples["speed"]


def cut_at_new_leads(samples: Samples) -> None:
    """A gap that jumps means another lead, as after a cut-in."""
    opening = (
        _opening(samples) if samples.has("lead_speed") else np.full(len(samples.frame), np.nan)
    )
    # Where a file names each leader, a jump is only the noise that smoothing removes.
    if "leader" not in samples.columns and np.isnan(opening).any():
        opening = np.where(np.isnan(opening), _usual_opening(samples), opening)
    change, implied = _steps(samples, "gap", opening)
    # A wrong unit scales every change alike, and must not pass for a series of jumps.
    jumps = (np.abs(change - implied) > _JUMP) & (np.abs(change) > _JUMP + 4 * np.abs(implied))
    samples.cut(jumps, "gap jump")


def _usual_opening(samples: Samples) -> Floats:
    """How fast the gap opens (m/s) in the rows around each row, which one jump cannot sway."""
    frame = samples.frame
    opening = (frame["gap"].diff() / frame["time"].diff()).mask(changes(samples["piece"]))
    return opening.rolling(5, center=True, min_periods=1).median().fillna(0).to_numpy()


def check_derived_lead_speed(samples: Samples) -> None:
    """Refuse a gap whose changes would have the lead reverse or race for more than a moment."""
    lead_speed = samples["lead_speed"]
    too_fast = lead_speed > _LIMITS["lead_speed"][1]
    beyond = too_fast | (lead_speed < -_REVERSING)
    if too_fast.any() or beyond.mean() > _RARE:
        at = int(beyond.argmax())
        problem = f"the gap and the speed imply a lead at {lead_speed[at]:.3g} m/s"
        hint = "check their units (--unit COLUMN=UNIT), or add --column lead_speed=HEADER"
        raise samples.fault("gap", at, f"{problem}; {hint}")


def cut_at_new_lanes(samples: Samples) -> None:
    """An offset that jumps is measured from another lane."""
    if np.abs(np.diff(samples["offset"])).max(initial=0) <= _LANE_JUMP:
        return
    drift = np.zeros(len(samples.frame))
    if samples.has("speed", "heading"):
        drift = samples["speed"] * samples["heading"]
    change, implied = _steps(samples, "offset", drift)
    usual = np.maximum(_LANE_JUMP, _FASTEST_DRIFT * np.diff(samples["time"], prepend=0))
    jumps = np.abs(change) > usual + 4 * np.abs(implied)
    if jumps.mean() < _RARE:  # More jumps mean a wrong unit, which other checks name.
        samples.cut(jumps, "offset jump")


class _Verdict(NamedTuple):
    """Whether a value changes as its rate implies, such as the gap with the two speeds."""

    wrong: Flags  # [rows], the pieces in which the value does not follow its rate
    mostly: bool  # Whether the wrong pieces outweigh the pieces in which the value does follow.
    example: str  # The plainest contradiction in words, with {} for what implies the change.
    at: int  # The position of that example.


def _judge(group: Ints, change: Floats, implied: Floats, noise: float) -> tuple[Flags, Flags]:
    """Which groups of spans are clearly wrong, and which are clearly right. `[groups]` each.

    In each group, the change is regressed on the implied change. A group is wrong if that ratio is
    three standard errors outside `_RATIOS`, or if the two changes drift apart steadily.

    Args:
        group: `[spans]`, the group of each span.
        change: `[spans]`, how much the value changes per second.
        implied: `[spans]`, how much its rate says that the value changes per second.
        noise: The change per second below which nothing can be told.
    """
    count = np.maximum(np.bincount(group), 1)
    power = np.bincount(group, implied**2) + 1e-30
    ratio = np.bincount(group, implied * change) / power
    scatter = np.bincount(group, (change - ratio[group] * implied) ** 2)
    error = np.sqrt(scatter / np.maximum(count - 1, 1) / power)
    above_noise = np.maximum(power, np.bincount(group, change**2)) / count > noise**2
    scaled = (ratio + 3 * error < _RATIOS[0]) | (ratio - 3 * error > _RATIOS[1])
    drifting = np.abs(np.bincount(group, change - implied)) / count > 10 * noise
    wrong = (scaled & (count >= 3) & above_noise) | drifting
    right = ~wrong & above_noise & (ratio > _RATIOS[0]) & (ratio < _RATIOS[1])
    return wrong, right


def _contradictions(samples: Samples, value: str, rate: Floats, noise: float) -> _Verdict:
    """Test whether the column `value` follows `rate`, over spans of `_SPAN` seconds.

    A piece whose rate stays below `noise` counts for neither side.
    """
    starts = changes(samples["piece"], np.floor(samples["time"] / _SPAN))
    span = np.cumsum(starts) - 1
    change, implied = (np.bincount(span, step) / _SPAN for step in _steps(samples, value, rate))
    piece = np.cumsum(changes(samples["piece"][starts])) - 1
    wrong_pieces, right_pieces = _judge(piece, change, implied, noise)
    wrong = wrong_pieces[piece]
    by_count = wrong_pieces.sum() >= right_pieces.sum()
    by_duration = wrong.sum() >= right_pieces[piece].sum()
    mostly = bool(wrong_pieces.any() and by_count and by_duration)
    # Pieces too short to be judged alone may still be wrong together. They form group 0 here.
    wrong_groups, _ = _judge(wrong.astype(np.int64), change, implied, noise)
    if wrong_groups[0]:
        wrong = np.ones_like(wrong)
        mostly = True
    worst = int((np.abs(change - implied) * wrong).argmax())
    example = (
        f"it changes by {change[worst] * _SPAN:.3g} m where {{}} {implied[worst] * _SPAN:.3g} m"
    )
    return _Verdict(wrong[span], mostly, example, int(np.flatnonzero(starts)[worst]))


def _drop_pieces(samples: Samples, wrong: Flags, reason: str) -> None:
    if wrong.any():
        names = [str(name) for name in samples.frame["episode"][wrong].unique()]
        count = int(samples.file_rows[np.unique(samples["piece"][wrong])].sum())
        samples.drop(wrong, f"{reason} (episode {first_few(names, 3)})", count)


def check_following(samples: Samples, *, known_units: bool) -> None:
    """Drop the pieces whose gap contradicts the speeds. If most do, a unit is wrong: refuse."""
    verdict = _contradictions(samples, "gap", _opening(samples), noise=0.2)
    if verdict.mostly and not known_units:
        problem = f"the gap contradicts the speeds: {verdict.example.format('they imply')}"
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
        seen = verdict.example.format("speed and heading imply")
        problem = f"the offset contradicts the heading: {seen}"
        hint = "check units and signs (--unit COLUMN=UNIT)"
        raise samples.fault("offset", verdict.at, f"{problem}; {hint}")
    _drop_pieces(samples, verdict.wrong, "whose offset contradicts the heading")


def check_wheel(samples: Samples) -> None:
    """Refuse a wheel angle in degrees. Without a speed or a curvature, the road counts as open."""
    frame = samples.frame
    wheel = samples["wheel_angle"]
    if "speed" in frame:
        wheel = np.where(samples["speed"] > _OPEN_ROAD, wheel, 0.0)
    weaving = "heading" in frame and np.median(np.abs(samples["heading"])) >= 0.02
    winding = "curvature" in frame and np.abs(samples["curvature"]).max() >= 0.004
    if not (weaving or winding) and np.sqrt(np.mean(wheel**2)) > _WIDEST_WHEEL:
        at = int(np.abs(wheel).argmax())
        problem = f"{wheel[at]:g} rad is too much on an open road; add --unit wheel_angle=deg"
        if "speed" not in frame:
            problem += ", or for slow driving --column speed=HEADER"
        raise samples.fault("wheel_angle", at, problem)
