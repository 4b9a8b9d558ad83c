"""Recorded lane keeping as padded pieces, and the car's constants from its states."""

from typing import NamedTuple

import numpy as np

from drivesim.core import lateral
from drivesim.core.compiled import Array
from drivesim.core.errors import DrivesimError
from drivesim.core.gaze import NO_TASK, ROAD, TARGETS
from drivesim.data.recordings.dataset import Dataset, Windows
from drivesim.drivers.slqg import steering
from drivesim.drivers.slqg.glances import LONGEST_GLANCE
from drivesim.drivers.slqg.policy import MIN_SPEED, Situation
from drivesim.drivers.slqg.steering import DT, RATE
from drivesim.scenarios.lane_keeping.settings import LaneKeepingSettings

PIECE = 1000  # steps
_WARM_UP = 750  # steps before a piece from mid-drive, which only let the belief settle
_LEAST_SECONDS = 120


class Steps(NamedTuple):
    """`[time, pieces]`: the state at each step and what the driver then did."""

    offset: Array
    heading: Array
    wheel: Array
    speed: Array
    gaze: Array
    display: Array
    previews: Array  # [time, pieces, 5]
    room: Array  # m between a tyre and the line, in the lane's centre
    blind: Array  # whether the gaze is shifting
    situation: Array  # the place of the plan in use
    last_rate: Array
    dwell: Array  # d, the steps since the last look at the road
    rate: Array
    switched: Array
    steers: Array  # whether the step counts in the steering likelihood
    chooses: Array  # and in the glance likelihood

    def take(self, pieces: Array) -> Steps:
        """Some of the pieces."""
        return Steps(*(column[:, pieces] for column in self))


class Car(NamedTuple):
    """The car's constants, and the standard errors of all three."""

    steering_gain: float
    disturbance: tuple[float, float]
    standard_errors: tuple[float, float, float]


def steps_off_road(data: Dataset) -> tuple[Array, Array]:
    """d at every row, and whether it is known: an episode may begin in the middle of a glance."""
    rows = np.arange(len(data.columns["gaze"]))
    start = np.repeat(data.first, data.lengths + 1)
    last_look = np.maximum.accumulate(np.where(data.columns["gaze"] == ROAD, rows, -1))
    return rows - np.maximum(last_look, start - 1), last_look >= start


def _looks(data: Dataset, road: LaneKeepingSettings) -> tuple[Array, Array]:
    """Whether the gaze is still shifting at each row, and whether it is free to move again."""
    gaze, rows = data.columns["gaze"], np.arange(len(data.columns["gaze"]))
    first = np.isin(rows, data.first)
    began = np.maximum.accumulate(np.where(first | (gaze != np.roll(gaze, 1)), rows, 0))
    shift = np.maximum(road.shift_steps[gaze], road.shift_steps[gaze[began - 1]]) * ~first[began]
    # An episode may begin at any point of a look, so its first counts as one after a glance.
    least = np.maximum(shift, road.shift_steps[data.columns["display"]]) + road.shortest_steps
    return rows - began < shift, rows - began + 1 >= least


def _nearest(levels: Array, values: Array) -> Array:
    return levels[np.searchsorted((levels[1:] + levels[:-1]) / 2, values)]


def _situations(data: Dataset, road: LaneKeepingSettings, fast: Array) -> tuple[Situation, Array]:
    """The distinct speeds, bends and lane widths to plan for, and each row's place among them."""
    speed, curvature = (
        data.columns["speed"],
        data.columns["curvature"] * (road.curve_disturbance > 0),
    )
    width = np.nan_to_num(data.columns.get("lane_width", speed * np.nan), nan=road.lane_width)
    rows = [
        _nearest(steering.planned_speeds(speed[fast]), speed),
        _nearest(steering.planned_bends(curvature), lateral.sharpness(curvature)),
        np.maximum(
            (np.round(width * 4) / 4 if len(np.unique(width)) > 8 else width) - road.vehicle_width,
            0.1,
        )
        / 2,
    ]
    distinct, places = np.unique(np.column_stack(rows), axis=0, return_inverse=True)
    speeds, bends, rooms = distinct.T[..., None]
    return Situation(speeds, np.arange(1, len(TARGETS)), bends, rooms), places.ravel()


def cut_pieces(data: Dataset, road: LaneKeepingSettings) -> tuple[Steps, Situation, Windows]:
    """The pieces, the situations to plan for, and where each piece lies."""
    columns, lengths = data.columns, data.lengths
    fast = columns["speed"] >= MIN_SPEED - 0.01
    if (seconds := fast.sum() / RATE) < _LEAST_SECONDS:
        raise DrivesimError(
            f"{data.source} has {seconds:.0f} s of driving at 50 km/h or more; "
            f"a fit needs at least {_LEAST_SECONDS} s"
        )
    size = int(min(PIECE, np.quantile(lengths, 0.75), lengths.sum() // 8))
    counts = -(-lengths // size)
    episodes = np.repeat(np.arange(len(counts)), counts)
    offsets = (np.arange(len(episodes)) - (counts.cumsum() - counts)[episodes]) * size
    warm_up = _WARM_UP * (counts.max() > 1)
    within = np.maximum(offsets - warm_up, 0) + np.arange(size + warm_up)[:, None]
    wanted, last = data.first[episodes] + within, (data.first + lengths)[episodes]
    now, then = np.minimum(wanted, last), np.minimum(wanted + 1, last)

    ahead = np.minimum(now[..., None] + np.array(lateral.PREVIEW_TIMES) * RATE, last[:, None])
    previews = np.interp(ahead, np.arange(len(fast)), columns["curvature"])
    (situations, places), (blind, free) = _situations(data, road, fast), _looks(data, road)
    wheel, before = columns["wheel_angle"], np.maximum(now - 1, data.first[episodes])
    gaze, display, (dwell, dwell_known) = columns["gaze"], columns["display"], steps_off_road(data)
    steers = (wanted < last) & (within // size == offsets // size) & fast[now]
    on_task = [(gaze[at] == ROAD) | (gaze[at] == display[now]) for at in (now, then)]
    chooses = steers & (display[now] != NO_TASK) & on_task[0] & on_task[1]
    steps = Steps(
        **{name: columns[name][now] for name in ("offset", "heading", "speed", "gaze", "display")},
        wheel=wheel[now],
        previews=previews,
        room=situations.room[places[now], 0],
        blind=blind[now],
        situation=places[now],
        last_rate=(wheel[now] - wheel[before]) * RATE,
        dwell=np.minimum(dwell[now], LONGEST_GLANCE - 1),
        rate=(wheel[then] - wheel[now]) * RATE,
        switched=gaze[then] != gaze[now],
        steers=steers,
        chooses=chooses & free[now] & dwell_known[now] & (dwell[now] < LONGEST_GLANCE),
    )
    if steps.rate[steers].std() < 1e-6:
        raise DrivesimError(f"the wheel never moves in {data.source}; a fit needs steering")
    return steps, situations, Windows({}, episodes, offsets / RATE)


def estimate_car(steps: Steps, curve_disturbance: float) -> Car:
    """Least squares on the heading's change, which is linear in the steering gain."""
    used = steps.steers[:-1]
    before = [
        x[:-1][used] for x in (steps.offset, steps.heading, steps.wheel, steps.rate, steps.speed)
    ]
    before.append(steps.previews[:-1, :, 0][used])

    def predicted(gain: float) -> tuple[Array, ...]:
        offset, heading, wheel, rate, speed, curvature = before
        return lateral.advance(offset, heading, wheel, rate, speed, curvature, gain, DT)

    unsteered = predicted(0.0)[1]
    lever = predicted(1.0)[1] - unsteered
    gain = float(lever @ (steps.heading[1:][used] - unsteered) / (lever @ lever))
    if not 0.001 <= gain <= 1:
        raise DrivesimError(
            f"the heading does not follow the wheel as in a car (steering gain {gain:.2g}); check "
            "the units and signs of wheel_angle, heading and curvature: left is positive"
        )
    after = steps.offset[1:][used], steps.heading[1:][used]
    offset, heading = (
        max(float(np.sqrt(np.mean((seen - guess) ** 2))), 1e-6)
        for seen, guess in zip(after, predicted(gain), strict=False)
    )
    in_bends = lateral.heading_disturbance(
        0.0, curve_disturbance, lateral.sharpness(before[5]), before[4] * DT
    )
    heading = max(heading**2 - np.mean(in_bends**2), heading**2 / 100) ** 0.5
    errors = (
        heading / np.sqrt(lever @ lever),
        *(sd / np.sqrt(2 * len(lever)) for sd in (offset, heading)),
    )
    return Car(gain, (offset, heading), errors)
