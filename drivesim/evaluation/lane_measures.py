"""What one drive in a lane amounts to. Loops run over time first, as the steps lie in memory."""

import math

import numpy as np

from drivesim.core import lateral
from drivesim.core.compiled import Array, Record, formula, kernel, record_type
from drivesim.envs.lane_keeping.settings import LaneKeepingSettings

LONGEST_TLC = 60.0  # s
REVERSAL_GAP = math.radians(3)
REVERSAL_CUTOFF = 0.6  # Hz

_SUMS = record_type(
    "first offset squares max_offset min_tlc rate_squares departures slowest fastest sharpest",
    flags="over_line",
)


def _butterworth() -> tuple[float, float, float]:
    """b0, a1 and a2 of the second-order low pass, whose numerator is b0·(1, 2, 1)."""
    k = math.tan(math.pi * REVERSAL_CUTOFF / lateral.RATE)
    scale = 1 / (1 + math.sqrt(2) * k + k * k)
    return k * k * scale, 2 * (k * k - 1) * scale, (1 - math.sqrt(2) * k + k * k) * scale


_B0, _A1, _A2 = _butterworth()


@formula
def _add_step(sums: Record, now: Record, gain: float, widths: tuple[float, float]) -> None:
    shifted = now.offset - sums.first  # keeps the variance exact far from the centre
    sums.offset += shifted
    sums.squares += shifted**2
    sums.max_offset = max(sums.max_offset, abs(now.offset))
    over_line = lateral.is_over_line(now.offset, widths[0], widths[1])
    sums.departures += over_line and not sums.over_line
    sums.over_line = over_line
    pull = now.speed**2 * (gain * now.wheel_angle - now.curvature)
    margin = (widths[1] - widths[0]) / 2
    sums.min_tlc = lateral.time_to_line(
        now.offset, now.speed * now.heading, pull, margin, sums.min_tlc
    )
    sums.slowest, sums.fastest = min(sums.slowest, now.speed), max(sums.fastest, now.speed)
    sums.sharpest = max(sums.sharpest, abs(now.curvature))


@kernel
def _sum_up(
    steps: Array,
    lengths: Array,
    gain: float,
    widths: tuple[float, float],
    sums: Array,
    wheel: Array,
) -> None:
    for step in range(lengths.max() + 1):
        for row in range(len(lengths)):
            if step <= lengths[row]:
                _add_step(sums[row], steps[step, row], gain, widths)
                wheel[step, row] = steps[step, row].wheel_angle
                sums[row].rate_squares += (wheel[step, row] - wheel[max(step - 1, 0), row]) ** 2


@kernel
def _low_pass(signal: Array, lengths: Array, backwards: bool) -> None:
    """Filter each row in place, starting at rest on its first value."""
    near, far = np.zeros(len(lengths)), np.zeros(len(lengths))
    for count in range(len(signal)):
        step = len(signal) - 1 - count if backwards else count
        for row in range(len(lengths)):
            value = signal[step, row]
            starting = step >= lengths[row] if backwards else step == 0
            held = (1 - _B0) * value if starting else near[row]
            older = (_B0 - _A2) * value if starting else far[row]
            out = _B0 * value + held
            near[row], far[row] = 2 * _B0 * value - _A1 * out + older, _B0 * value - _A2 * out
            signal[step, row] = out


@kernel
def _count_reversals(wheel: Array, lengths: Array) -> Array:
    """Swings of more than the gap between turning points (Markkula and Engström 2006)."""
    counts, low, high = np.zeros(len(lengths)), wheel[0].copy(), wheel[0].copy()
    for step in range(1, len(wheel) - 1):
        for row in range(len(lengths)):
            now = wheel[step, row]
            turning = (now - wheel[step - 1, row]) * (wheel[step + 1, row] - now) <= 0
            turning &= step < lengths[row]
            rose, fell = (
                turning & (now - low[row] > REVERSAL_GAP),
                turning & (high[row] - now > REVERSAL_GAP),
            )
            counts[row] += int(rose) + int(fell)
            low[row] = now if rose | (turning & (now < low[row])) else low[row]
            high[row] = now if fell | (turning & (now > high[row])) else high[row]
    return counts


def measure_lane(
    steps: Array, lengths: Array, settings: LaneKeepingSettings
) -> tuple[dict[str, Array], dict[str, tuple[Array, Array]]]:
    """Measures per episode, and the lowest and highest values that each met."""
    sums = np.zeros(len(lengths), _SUMS)
    sums["first"], sums["min_tlc"], sums["slowest"] = steps["offset"][0], LONGEST_TLC, np.inf
    wheel = np.zeros((lengths.max() + 1, len(lengths)))
    widths = (settings.vehicle_width, settings.lane_width)
    _sum_up(steps, lengths, settings.steering_gain, widths, sums, wheel)
    _low_pass(wheel, lengths, False)
    _low_pass(wheel, lengths, True)
    variance = sums["squares"] / (lengths + 1) - (sums["offset"] / (lengths + 1)) ** 2
    measures = {
        "start_speed": steps["speed"][0].copy(),
        "sdlp": np.sqrt(np.maximum(variance, 0)),
        "max_offset": sums["max_offset"],
        "departed": sums["departures"] > 0,
        "departures": sums["departures"].astype(np.int32),
        "min_tlc": sums["min_tlc"],
        "steering_rate_rms": np.sqrt(sums["rate_squares"] / lengths) * lateral.RATE,
        "reversal_rate": _count_reversals(wheel, lengths) * 60 * lateral.RATE / lengths,
    }
    gain = np.full(len(lengths), settings.steering_gain)
    met = {
        "speed": (sums["slowest"], sums["fastest"]),
        "curvature": (-sums["sharpest"], sums["sharpest"]),
        "steering_gain": (gain, gain),
    }
    return measures, met
