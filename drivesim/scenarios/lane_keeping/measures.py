"""What one drive in a lane amounts to. Loops run over time first, as the steps lie in memory."""

import math
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from drivesim.core import lateral
from drivesim.core.compiled import Array, Record, formula, kernel, record_type
from drivesim.scenarios.lane_keeping import road
from drivesim.scenarios.lane_keeping.settings import LaneKeepingSettings
from drivesim.sim.measures import Columns, Measured, Measures, Spread, travelled
from drivesim.sim.metric import SHARE, Metric

LONGEST_TLC = 60.0  # s
REVERSAL_GAP = math.radians(3)
REVERSAL_CUTOFF = 0.6  # Hz

# What each measure needs of a recording.
_NEEDS = {
    **{name: {"offset"} for name in ("sdlp", "max_offset", "departed", "departures")},
    **{name: {"wheel_angle"} for name in ("steering_rate_rms", "reversal_rate")},
    "min_tlc": {"offset", "heading", "wheel_angle", "speed", "curvature"},
    "start_speed": {"speed"},
    "collided": {"offset"},
}


class _Sums:
    first: float  # m, the offset at the start
    offset: float
    squares: float
    max_offset: float
    min_tlc: float
    rate_squares: float
    departures: float
    slowest: float
    fastest: float
    sharpest: float
    over_line: bool


def _butterworth(rate: int) -> tuple[float, float, float]:
    """b0, a1 and a2 of the second-order low pass, whose numerator is b0·(1, 2, 1).

    SciPy's `butter` gives the same, but importing it would double the time of a small run.
    """
    k = math.tan(math.pi * REVERSAL_CUTOFF / rate)
    scale = 1 / (1 + math.sqrt(2) * k + k * k)
    return k * k * scale, 2 * (k * k - 1) * scale, (1 - math.sqrt(2) * k + k * k) * scale


@formula
def _add_step(sums: _Sums, now: Record, gain: float, widths: tuple[float, float]) -> None:
    shifted = now.offset - sums.first  # keeps the variance exact far from the centre
    sums.offset += shifted
    sums.squares += shifted**2
    sums.max_offset = max(sums.max_offset, abs(now.offset))
    over_line = lateral.is_over_line(now.offset, widths[0], widths[1])
    sums.departures += over_line and not sums.over_line
    sums.over_line = over_line
    pull = now.speed**2 * (gain * now.wheel_angle - now.curvature)
    margin = lateral.room_to_line(widths[0], widths[1])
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
def _low_pass(
    signal: Array, lengths: Array, weights: tuple[float, float, float], backwards: bool
) -> None:
    """Filter each row in place, starting at rest on its first value."""
    b0, a1, a2 = weights
    near, far = np.zeros(len(lengths)), np.zeros(len(lengths))
    for count in range(len(signal)):
        step = len(signal) - 1 - count if backwards else count
        for row in range(len(lengths)):
            value = signal[step, row]
            starting = step >= lengths[row] if backwards else step == 0
            held = (1 - b0) * value if starting else near[row]
            older = (b0 - a2) * value if starting else far[row]
            out = b0 * value + held
            near[row], far[row] = 2 * b0 * value - a1 * out + older, b0 * value - a2 * out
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


class LaneMeasures(Measures):
    """Lane position, departures and steering. The worst drive has the widest swing."""

    settings: LaneKeepingSettings
    metrics: ClassVar = {
        "departure_rate": Metric("Episodes with a departure", SHARE, "rate", "departed"),
        "departures": Metric("Departures per episode", "", "mean", "departures", rare=1),
        "sdlp": Metric("SDLP", "m", "mean", "sdlp"),
        "min_tlc": Metric(
            "Minimum time to line, median", "s", "median", "min_tlc", most=LONGEST_TLC
        ),
        "steering_rate_rms": Metric("Steering-rate RMS", "rad/s", "mean", "steering_rate_rms"),
        "reversal_rate": Metric("Steering reversals", "1/min", "mean", "reversal_rate"),
    }
    headline: ClassVar = ("sdlp", "departure_rate", "glance_median", "off_road_share")
    checked: ClassVar[tuple[str, ...]] = (
        "departure_rate",
        "sdlp",
        "steering_rate_rms",
        "glance_median",
    )
    spreads: ClassVar = {"sdlp": "SDLP (m)", "max_offset": "Largest offset (m)"}
    distributions: ClassVar = {
        "offset": Spread("Offset", "m", (-2, 2)),
        "steering_rate": Spread("Steering rate", "rad/s", (-0.601, 0.599)),
    }
    risk: ClassVar[tuple[str, ...]] = ("departure_rate",)
    units: ClassVar = {"speed": "m/s", "curvature": "1/m", "steering_gain": "1/(m·rad)"}
    road_settings = (
        "lane_width",
        "shoulder",
        "vehicle_width",
        "steering_gain",
        "curve_disturbance",
        "eccentricity",
        "gaze_shift",
        "shortest_look",
    )

    def of_steps(self, steps: Array, lengths: Array, collided: Array) -> Measured:
        settings = self.settings
        sums = np.zeros(len(lengths), record_type(_Sums))
        sums["first"], sums["min_tlc"], sums["slowest"] = steps["offset"][0], LONGEST_TLC, np.inf
        wheel = np.zeros((lengths.max() + 1, len(lengths)))
        widths = (settings.vehicle_width, settings.lane_width)
        _sum_up(steps, lengths, settings.steering_gain, widths, sums, wheel)
        for backwards in (False, True):
            _low_pass(wheel, lengths, _butterworth(settings.rate), backwards)
        variance = sums["squares"] / (lengths + 1) - (sums["offset"] / (lengths + 1)) ** 2
        measures = {
            "start_speed": steps["speed"][0].copy(),
            "sdlp": np.sqrt(np.maximum(variance, 0)),
            "max_offset": sums["max_offset"],
            "departed": sums["departures"] > 0,
            "departures": sums["departures"].astype(np.int32),
            "min_tlc": sums["min_tlc"],
            "steering_rate_rms": np.sqrt(sums["rate_squares"] / lengths) * settings.rate,
            "reversal_rate": _count_reversals(wheel, lengths) * 60 * settings.rate / lengths,
        }
        gain = np.full(len(lengths), settings.steering_gain)
        extremes = {
            "speed": (sums["slowest"], sums["fastest"]),
            "curvature": (-sums["sharpest"], sums["sharpest"]),
            "steering_gain": (gain, gain),
        }
        return Measured(measures, extremes)

    def samples(self, steps: Array) -> Columns:
        turns = np.diff(steps["wheel_angle"], axis=0) * self.settings.rate
        return {"offset": steps["offset"], "steering_rate": turns}

    def of_recorded(self, columns: Columns, present: set[str]) -> Columns:
        return {name: x for name, x in columns.items() if _NEEDS.get(name, set()) <= present}

    def ends_in_collision(self, last: Mapping[str, Array]) -> Array:
        if "offset" not in last:
            return super().ends_in_collision(last)
        poses = np.broadcast(last["offset"], last.get("heading", 0.0))
        width, barrier = self.settings.vehicle_width, self.settings.barrier
        return np.array([lateral.touches_barrier(y, angle, width, barrier) for y, angle in poses])

    def recorded_scenery(self, columns: Columns) -> dict[str, Any]:
        columns["distance"] = travelled(columns["speed"], self.settings.rate)
        grid = road.grid(columns["distance"][-1], road.RECORDED_SPACING)
        bends = np.interp(grid, columns["distance"], columns["curvature"])
        return {"road": bends, "road_spacing": road.RECORDED_SPACING, **self.settings.widths}

    def badness(self, columns: Mapping[str, Array]) -> Array:
        return columns["max_offset"]

    def typicality(self, columns: Mapping[str, Array]) -> Array:
        return columns["sdlp"]
