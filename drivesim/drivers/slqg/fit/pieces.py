"""Recorded lane keeping as padded pieces of equal length, and the car's constants from them."""

from typing import NamedTuple

import numpy as np

from drivesim.core import lateral
from drivesim.core.errors import DrivesimError
from drivesim.core.gaze import NO_TASK, ROAD, TARGETS
from drivesim.core.types import Flags, Floats, Ints
from drivesim.data.recordings.dataset import Dataset, Windows
from drivesim.drivers.slqg import steering
from drivesim.drivers.slqg.glances import LONGEST_GLANCE
from drivesim.drivers.slqg.policy import MIN_SPEED, Situation
from drivesim.drivers.slqg.steering import DT, RATE
from drivesim.scenarios.lane_keeping.settings import LaneKeepingSettings

PIECE = 1000  # steps, at most
_WARM_UP = 750  # steps before a piece from mid-drive, which only let the belief settle
_FEWEST_PIECES = 8
_LEAST_SECONDS = 120
_MOST_EXACT_WIDTHS = 8  # With more lane widths than this, they are rounded to 0.25 m.


class Steps(NamedTuple):
    """The state at each step and what the driver then did, as arrays `[time, pieces]`."""

    offset: Floats  # m
    heading: Floats  # rad
    wheel: Floats  # rad
    speed: Floats  # m/s
    gaze: Ints
    display: Ints
    previews: Floats  # [time, pieces, 5], the curvatures ahead in 1/m
    room: Floats  # m between a tyre and the line, when the car is in the lane's centre
    blind: Flags  # whether the gaze is shifting
    situation: Ints  # the index of the situation whose plan applies
    last_rate: Floats  # rad/s, the wheel rate of the step before
    dwell: Ints  # d, the steps since the last look at the road
    rate: Floats  # rad/s, the wheel rate that the driver chose
    switched: Flags  # whether the driver moved the gaze
    steers: Flags  # whether the step counts in the likelihood of the steering
    chooses: Flags  # whether the step counts in the likelihood of the glances

    def take(self, pieces: Ints) -> Steps:
        """The pieces with these indices."""
        return Steps._make(np.asarray(column)[:, pieces] for column in self)


class Car(NamedTuple):
    """The car's constants, and the standard errors of all three."""

    steering_gain: float
    disturbance: tuple[float, float]  # the SDs per step of offset (m) and heading (rad)
    standard_errors: tuple[float, float, float]


def steps_off_road(data: Dataset) -> tuple[Ints, Flags]:
    """d at every row, and whether it is known: an episode may begin in the middle of a glance."""
    rows = np.arange(len(data.columns["gaze"]))
    episode_start = np.repeat(data.first, data.lengths + 1)
    last_look = np.maximum.accumulate(np.where(data.columns["gaze"] == ROAD, rows, -1))
    return rows - np.maximum(last_look, episode_start - 1), last_look >= episode_start


def _gaze_phases(data: Dataset, road: LaneKeepingSettings) -> tuple[Flags, Flags]:
    """Whether the gaze is still shifting at each row, and whether it is free to move again."""
    gaze = data.columns["gaze"]
    rows = np.arange(len(gaze))
    starts_episode = np.isin(rows, data.first)
    starts_look = starts_episode | (gaze != np.roll(gaze, 1))
    look_start = np.maximum.accumulate(np.where(starts_look, rows, 0))
    shift = np.maximum(road.shift_steps[gaze], road.shift_steps[gaze[look_start - 1]])
    shift = np.where(starts_episode[look_start], 0, shift)
    # An episode may begin at any point of a look, so its first look counts as one after a glance.
    shortest = np.maximum(shift, road.shift_steps[data.columns["display"]]) + road.shortest_steps
    elapsed = rows - look_start
    return elapsed < shift, elapsed + 1 >= shortest


def _nearest(levels: Floats, values: Floats) -> Floats:
    """Round each value to the nearest of the rising `levels`."""
    return levels[np.searchsorted((levels[1:] + levels[:-1]) / 2, values)]


def _rooms(data: Dataset, road: LaneKeepingSettings) -> Floats:
    """The room (m) between a tyre and the line at each row, with few distinct values."""
    unknown = np.full_like(data.columns["speed"], np.nan)
    width = np.nan_to_num(data.columns.get("lane_width", unknown), nan=road.lane_width)
    if len(np.unique(width)) > _MOST_EXACT_WIDTHS:
        width = np.round(width * 4) / 4
    return np.maximum(width - road.vehicle_width, 0.1) / 2


def _situations(data: Dataset, road: LaneKeepingSettings, fast: Flags) -> tuple[Situation, Ints]:
    """The situations `[situations, displays]` to plan for, and each row's index among them."""
    speed, curvature = data.columns["speed"], data.columns["curvature"]
    if road.curve_disturbance == 0:  # Bends then make no difference to the plan.
        curvature = np.zeros_like(curvature)
    by_row = [
        _nearest(steering.planned_speeds(speed[fast]), speed),
        _nearest(steering.planned_bends(curvature), lateral.sharpness(curvature)),
        _rooms(data, road),
    ]
    distinct, indices = np.unique(np.column_stack(by_row), axis=0, return_inverse=True)
    speeds, bends, rooms = distinct.T[..., None]
    return Situation(speeds, np.arange(1, len(TARGETS)), bends, rooms), indices.ravel()


def _lay_out(lengths: Ints, snippet: int | None) -> tuple[Ints, Ints, Ints, Flags]:
    """Divide episodes of these lengths into pieces.

    Returns:
        Each piece's episode, and the step of that episode at which the piece starts to count. Then
        two arrays `[time, pieces]`: the step within the episode, and whether the step counts.
    """
    size = snippet or min(
        PIECE, int(np.quantile(lengths, 0.75)), int(lengths.sum()) // _FEWEST_PIECES
    )
    counts = np.ceil(lengths / size).astype(int)
    episodes = np.repeat(np.arange(len(counts)), counts)
    starts = (np.arange(len(episodes)) - (counts.cumsum() - counts)[episodes]) * size
    warm_up = _WARM_UP if snippet is None and counts.max() > 1 else 0
    within = np.maximum(starts - warm_up, 0) + np.arange(size + warm_up)[:, None]
    counted = (starts <= within) & (within < np.minimum(starts + size, lengths[episodes]))
    return episodes, starts, within, counted


def cut_pieces(
    data: Dataset, road: LaneKeepingSettings, snippet: int | None = None
) -> tuple[Steps, Situation, Windows]:
    """The pieces, the situations to plan for, and where in the recording each piece lies.

    Pieces are long, and one from mid-drive begins with a warm-up. If `snippet` is given, each piece
    has that many steps instead, and no warm-up.
    """
    columns = data.columns
    fast = columns["speed"] >= MIN_SPEED - 0.01
    seconds = fast.sum() / RATE
    if seconds < _LEAST_SECONDS:
        raise DrivesimError(
            f"{data.source} has {seconds:.0f} s of driving at 50 km/h or more; "
            f"a fit needs at least {_LEAST_SECONDS} s"
        )

    # These are rows of the recording. Past the end of its episode, a piece repeats the last row.
    episodes, starts, within, counted = _lay_out(data.lengths, snippet)
    first, last = data.first[episodes], (data.first + data.lengths)[episodes]
    now = np.minimum(first + within, last)
    before, after = np.maximum(now - 1, first), np.minimum(now + 1, last)
    ahead = np.minimum(now[..., None] + np.array(lateral.PREVIEW_TIMES) * RATE, last[:, None])

    situations, situation_of_row = _situations(data, road, fast)
    blind, free_to_move = _gaze_phases(data, road)
    dwell, dwell_known = steps_off_road(data)
    wheel, gaze, display = columns["wheel_angle"], columns["gaze"], columns["display"][now]
    steers = counted & fast[now]
    # The model only covers a gaze that goes back and forth between the road and the task's display.
    chooses = steers & (display != NO_TASK) & free_to_move[now]
    for target in (gaze[now], gaze[after]):
        chooses &= (target == ROAD) | (target == display)
    chooses &= dwell_known[now] & (dwell[now] < LONGEST_GLANCE)

    steps = Steps(
        offset=columns["offset"][now],
        heading=columns["heading"][now],
        wheel=wheel[now],
        speed=columns["speed"][now],
        gaze=gaze[now],
        display=display,
        previews=np.interp(ahead, np.arange(len(fast)), columns["curvature"]),
        room=np.ravel(situations.room)[situation_of_row[now]],
        blind=blind[now],
        situation=situation_of_row[now],
        last_rate=(wheel[now] - wheel[before]) * RATE,
        dwell=np.minimum(dwell[now], LONGEST_GLANCE - 1),
        rate=(wheel[after] - wheel[now]) * RATE,
        switched=gaze[after] != gaze[now],
        steers=steers,
        chooses=chooses,
    )
    if steps.rate[steers].std() < 1e-6:
        raise DrivesimError(f"the wheel never moves in {data.source}; a fit needs steering")
    return steps, situations, Windows({}, episodes, starts / RATE)


def _residual_sd(residuals: Floats) -> float:
    """The root mean square, kept above zero so that the filters stay well defined."""
    return max(float(np.sqrt(np.mean(residuals**2))), 1e-6)


def estimate_car(steps: Steps, curve_disturbance: float) -> Car:
    """The car, by least squares on the change of heading, which is linear in the steering gain."""
    used = steps.steers[:-1]
    offset, heading, wheel, rate, speed = (
        column[:-1][used]
        for column in (steps.offset, steps.heading, steps.wheel, steps.rate, steps.speed)
    )
    curvature = steps.previews[:-1, :, 0][used]
    next_offset, next_heading = steps.offset[1:][used], steps.heading[1:][used]

    def errors(gain: float) -> tuple[Floats, Floats]:
        """How far the next offset and heading are from those of a car with this steering gain."""
        predicted = lateral.advance(offset, heading, wheel, rate, speed, curvature, gain, DT)
        return next_offset - predicted[0], next_heading - predicted[1]

    _, turn = errors(0.0)
    turn_per_gain = turn - errors(1.0)[1]
    information = float(turn_per_gain @ turn_per_gain)
    gain = float(turn_per_gain @ turn / information)
    if not 0.001 <= gain <= 1:
        raise DrivesimError(
            f"the heading does not follow the wheel as in a car (steering gain {gain:.2g}); check "
            "the units and signs of wheel_angle, heading and curvature: left is positive"
        )

    offset_sd, total_heading_sd = map(_residual_sd, errors(gain))
    # The setting is the disturbance on a straight road, so the part that bends add is taken out.
    from_bends = lateral.heading_disturbance(
        0.0, curve_disturbance, lateral.sharpness(curvature), speed * DT
    )
    straight_variance = total_heading_sd**2 - float(np.mean(from_bends**2))
    heading_sd = max(straight_variance, total_heading_sd**2 / 100) ** 0.5
    relative_error = (2 * len(turn)) ** -0.5  # of an SD that is estimated from so many samples
    return Car(
        gain,
        (offset_sd, heading_sd),
        (heading_sd / information**0.5, offset_sd * relative_error, heading_sd * relative_error),
    )
