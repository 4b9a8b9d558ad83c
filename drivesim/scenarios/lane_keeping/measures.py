"""The measures of a drive in a lane. Loops run over time first, as the steps lie in memory."""

import math
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from drivesim.core import lateral
from drivesim.core.compiled import formula, kernel, record_type, step_kernel
from drivesim.core.types import Array, Flags, Floats, Ints, Record, Records
from drivesim.scenarios.lane_keeping import road
from drivesim.scenarios.lane_keeping.settings import LaneKeepingSettings
from drivesim.sim.measures import Columns, Measured, Measures, Spread, travelled
from drivesim.sim.metric import SHARE, Group, Metric, Rank

LONGEST_TLC = 60.0  # s
REVERSAL_GAP = math.radians(3)
REVERSAL_CUTOFF = 0.6  # Hz

_NEEDED_COLUMNS = {
    "start_speed": {"speed"},
    "collided": {"offset"},
    "sdlp": {"offset"},
    "max_offset": {"offset"},
    "departed": {"offset"},
    "departures": {"offset"},
    "min_tlc": {"offset", "heading", "wheel_angle", "speed", "curvature"},
    "steering_rate_rms": {"wheel_angle"},
    "reversal_rate": {"wheel_angle"},
}
"""The columns that each measure needs in a recording."""


class _Sums:
    """What is added up over one drive."""

    first_offset: float  # m
    offsets: float  # m, the sum of the offsets from the first
    offset_squares: float
    max_offset: float  # m
    min_tlc: float  # s
    turn_squares: float  # rad², the sum of the squared turns of the wheel in each step
    departures: float
    slowest: float  # m/s
    fastest: float  # m/s
    sharpest: float  # 1/m, the largest curvature to either side
    over_line: bool


def _butterworth(rate: int) -> tuple[float, float, float]:
    """The weights b0, a1 and a2 of a second-order low pass, whose numerator is b0·(1, 2, 1).

    SciPy's `butter` gives these too, but importing it would double the time of a small run.
    """
    k = math.tan(math.pi * REVERSAL_CUTOFF / rate)
    scale = 1 / (1 + math.sqrt(2) * k + k * k)
    return k * k * scale, 2 * (k * k - 1) * scale, (1 - math.sqrt(2) * k + k * k) * scale


@formula
def _add_step(sums: _Sums, now: Record, gain: float, widths: tuple[float, float]) -> None:
    vehicle_width, lane_width = widths
    shifted = now.offset - sums.first_offset  # This keeps the variance exact far from the centre.
    sums.offsets += shifted
    sums.offset_squares += shifted**2
    sums.max_offset = max(sums.max_offset, abs(now.offset))
    over_line = lateral.is_over_line(now.offset, vehicle_width, lane_width)
    sums.departures += over_line and not sums.over_line
    sums.over_line = over_line
    lateral_speed = now.speed * now.heading
    lateral_acceleration = now.speed**2 * (gain * now.wheel_angle - now.curvature)
    room = lateral.room_to_line(vehicle_width, lane_width)
    sums.min_tlc = lateral.time_to_line(
        now.offset, lateral_speed, lateral_acceleration, room, sums.min_tlc
    )
    sums.slowest = min(sums.slowest, now.speed)
    sums.fastest = max(sums.fastest, now.speed)
    sums.sharpest = max(sums.sharpest, abs(now.curvature))


@step_kernel
def _sum_up(
    steps: Records,
    lengths: Ints,
    gain: float,
    widths: tuple[float, float],
    sums: Records,
    wheel: Floats,
) -> None:
    """Fill `sums`, and copy the wheel angles into `wheel[step, drive]`."""
    for step in range(len(wheel)):
        for row in range(len(lengths)):
            if step <= lengths[row]:
                _add_step(sums[row], steps[step, row], gain, widths)
                wheel[step, row] = steps[step, row].wheel_angle
                sums[row].turn_squares += (wheel[step, row] - wheel[max(step - 1, 0), row]) ** 2


@kernel
def _low_pass(
    signal: Floats, lengths: Ints, weights: tuple[float, float, float], backwards: bool
) -> None:
    """Filter each drive of `signal[step, drive]` in place, starting at rest on its first value."""
    b0, a1, a2 = weights
    # These are the two states of a filter in the transposed direct form II.
    first_states = np.zeros(len(lengths))
    second_states = np.zeros(len(lengths))
    for count in range(len(signal)):
        step = len(signal) - 1 - count if backwards else count
        for row in range(len(lengths)):
            value = signal[step, row]
            starting = step >= lengths[row] if backwards else step == 0
            first = (1 - b0) * value if starting else first_states[row]
            second = (b0 - a2) * value if starting else second_states[row]
            filtered = b0 * value + first
            first_states[row] = 2 * b0 * value - a1 * filtered + second
            second_states[row] = b0 * value - a2 * filtered
            signal[step, row] = filtered


@kernel
def _count_reversals(wheel: Floats, lengths: Ints) -> Floats:
    """Swings of more than `REVERSAL_GAP` between turning points (Markkula and Engström 2006)."""
    counts = np.zeros(len(lengths))
    low = wheel[0].copy()
    high = wheel[0].copy()
    for step in range(1, len(wheel) - 1):
        for row in range(len(lengths)):
            # Without branches, the processor takes several drives at once.
            now = wheel[step, row]
            turning = (now - wheel[step - 1, row]) * (wheel[step + 1, row] - now) <= 0
            turning &= step < lengths[row]
            rose = turning & (now - low[row] > REVERSAL_GAP)
            fell = turning & (high[row] - now > REVERSAL_GAP)
            counts[row] += int(rose) + int(fell)
            low[row] = now if rose | (turning & (now < low[row])) else low[row]
            high[row] = now if fell | (turning & (now > high[row])) else high[row]
    return counts


class LaneMeasures(Measures):
    """Lane position, departures and steering. The worst drive has the widest swing."""

    settings: LaneKeepingSettings
    metrics: ClassVar = {
        "departure_rate": Metric(
            "Episodes with a lane departure",
            SHARE,
            "rate",
            "departed",
            meaning="The share of episodes in which a tyre crosses a lane line at least once.",
            group=Group.LANE,
            rank=Rank.OUTCOME,
            noun="the lane departure rate",
        ),
        "departures": Metric(
            "Lane departures per episode",
            "",
            "mean",
            "departures",
            rare=1,
            meaning="The mean number of times in an episode that a tyre crosses a lane line.",
            group=Group.LANE,
            rank=Rank.DETAIL,
            noun="the number of lane departures per episode",
        ),
        "sdlp": Metric(
            "Standard deviation of lane position, SDLP",
            "m",
            "mean",
            "sdlp",
            meaning="How much the car weaves: the standard deviation of its position in the lane "
            "within an episode, averaged over the episodes.",
            group=Group.LANE,
            noun="the standard deviation of lane position",
        ),
        "min_tlc": Metric(
            "Minimum time to line crossing, median",
            "s",
            "median",
            "min_tlc",
            most=LONGEST_TLC,
            meaning="The time until a tyre would cross a line at the car's present lateral speed "
            "and acceleration. This is the median of each episode's lowest value, which "
            "is at most 60 s.",
            group=Group.LANE,
            rank=Rank.DETAIL,
            noun="the median of the minimum time to line crossing",
        ),
        "steering_rate_rms": Metric(
            "Steering wheel speed, root mean square",
            "rad/s",
            "mean",
            "steering_rate_rms",
            meaning="How fast the steering wheel turns: the root mean square within an episode, "
            "averaged over the episodes.",
            group=Group.LANE,
            rank=Rank.DETAIL,
            noun="the steering wheel's speed",
        ),
        "reversal_rate": Metric(
            "Steering wheel reversals",
            "1/min",
            "mean",
            "reversal_rate",
            meaning="Swings of the steering wheel of more than 3° per minute, after a 0.6 Hz "
            "low-pass filter (Markkula and Engström 2006).",
            group=Group.LANE,
            noun="the rate of steering reversals",
        ),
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
        "offset": Spread("Lane position", "m", (-2, 2)),
        "steering_rate": Spread("Steering rate", "rad/s", (-0.601, 0.599)),
    }
    risk: ClassVar[tuple[str, ...]] = ("departure_rate",)
    units: ClassVar = {"speed": "m/s", "curvature": "1/m", "steering_gain": "1/(m·rad)"}
    road_settings: ClassVar = {
        "lane_width": _NEEDED_COLUMNS["departed"],
        "vehicle_width": _NEEDED_COLUMNS["departed"],
        "shoulder": _NEEDED_COLUMNS["collided"],
        "steering_gain": _NEEDED_COLUMNS["min_tlc"],
    }
    driving_settings = ("curve_disturbance", "eccentricity", "gaze_shift", "shortest_look")
    fitted_settings = ("steering_gain",)

    def of_steps(self, steps: Records, lengths: Ints, collided: Flags) -> Measured:
        settings = self.settings
        sums = np.zeros(len(lengths), record_type(_Sums))
        sums["first_offset"] = steps["offset"][0]
        sums["min_tlc"] = LONGEST_TLC
        sums["slowest"] = np.inf
        wheel = np.zeros((lengths.max() + 1, len(lengths)))
        widths = (settings.vehicle_width, settings.lane_width)
        _sum_up(steps, lengths, settings.steering_gain, widths, sums, wheel)
        for backwards in (False, True):
            _low_pass(wheel, lengths, _butterworth(settings.rate), backwards)
        samples = lengths + 1
        variance = sums["offset_squares"] / samples - (sums["offsets"] / samples) ** 2
        measures = {
            "start_speed": steps["speed"][0].copy(),
            "sdlp": np.sqrt(np.maximum(variance, 0)),
            "max_offset": sums["max_offset"],
            "departed": sums["departures"] > 0,
            "departures": sums["departures"].astype(np.int32),
            "min_tlc": sums["min_tlc"],
            "steering_rate_rms": np.sqrt(sums["turn_squares"] / lengths) * settings.rate,
            "reversal_rate": _count_reversals(wheel, lengths) * 60 * settings.rate / lengths,
        }
        gain = np.full(len(lengths), settings.steering_gain)
        extremes = {
            "speed": (sums["slowest"], sums["fastest"]),
            "curvature": (-sums["sharpest"], sums["sharpest"]),
            "steering_gain": (gain, gain),
        }
        return Measured(measures, extremes)

    def samples(self, steps: Records) -> Columns:
        steering_rate = np.diff(steps["wheel_angle"], axis=0) * self.settings.rate
        return {"offset": steps["offset"], "steering_rate": steering_rate}

    def of_recorded(self, columns: Columns, present: set[str]) -> Columns:
        return {
            name: values
            for name, values in columns.items()
            if _NEEDED_COLUMNS.get(name, set()) <= present
        }

    def ends_in_collision(self, last: Mapping[str, Array]) -> Flags:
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

    def badness(self, columns: Mapping[str, Array]) -> Floats:
        return columns["max_offset"]

    def typicality(self, columns: Mapping[str, Array]) -> Floats:
        return columns["sdlp"]
