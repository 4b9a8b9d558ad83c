"""Recorded lane keeping as padded pieces, and the car's constants from its states."""

from typing import NamedTuple

import numpy as np

from drivesim.agents.slqg import steering
from drivesim.agents.slqg.glances import LONGEST_GLANCE
from drivesim.agents.slqg.policy import MIN_SPEED
from drivesim.agents.slqg.steering import DT, RATE
from drivesim.core import lateral
from drivesim.core.compiled import Array
from drivesim.core.gaze import NO_TASK, ROAD
from drivesim.errors import DrivesimError
from drivesim.recordings.dataset import Dataset, Windows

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
    speed_index: Array  # into the planned speeds
    dwell: Array  # d, the steps since the last look at the road
    rate: Array
    switched: Array
    steers: Array  # whether the step counts in the steering likelihood
    chooses: Array  # and in the glance likelihood

    def take(self, pieces: Array) -> "Steps":
        return Steps(*(column[:, pieces] for column in self))


class Car(NamedTuple):
    steering_gain: float
    disturbance: tuple[float, float]
    standard_errors: tuple[float, float, float]


def steps_off_road(data: Dataset) -> tuple[Array, Array]:
    """d at every row, and whether it is known: an episode may begin in the middle of a glance."""
    rows = np.arange(len(data.columns["gaze"]))
    start = np.repeat(data.first, data.lengths + 1)
    last_look = np.maximum.accumulate(np.where(data.columns["gaze"] == ROAD, rows, -1))
    return rows - np.maximum(last_look, start - 1), last_look >= start


def cut_pieces(data: Dataset) -> tuple[Steps, Array, Windows]:
    """The pieces, the planned speeds, and where each piece lies."""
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
    speeds = steering.planned_speeds(columns["speed"][fast])
    gaze, display, (dwell, dwell_known) = columns["gaze"], columns["display"], steps_off_road(data)
    steers = (wanted < last) & (within // size == offsets // size) & fast[now]
    on_task = [(gaze[at] == ROAD) | (gaze[at] == display[now]) for at in (now, then)]
    chooses = steers & (display[now] != NO_TASK) & on_task[0] & on_task[1]
    steps = Steps(
        **{name: columns[name][now] for name in ("offset", "heading", "speed", "gaze", "display")},
        wheel=columns["wheel_angle"][now],
        previews=previews,
        speed_index=np.searchsorted((speeds[1:] + speeds[:-1]) / 2, columns["speed"][now]),
        dwell=np.minimum(dwell[now], LONGEST_GLANCE - 1),
        rate=(columns["wheel_angle"][then] - columns["wheel_angle"][now]) * RATE,
        switched=gaze[then] != gaze[now],
        steers=steers,
        chooses=chooses & dwell_known[now] & (dwell[now] < LONGEST_GLANCE),
    )
    if steps.rate[steers].std() < 1e-6:
        raise DrivesimError(f"the wheel never moves in {data.source}; a fit needs steering")
    return steps, speeds, Windows({}, episodes, offsets / RATE)


def estimate_car(steps: Steps) -> Car:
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
    errors = (
        heading / np.sqrt(lever @ lever),
        *(sd / np.sqrt(2 * len(lever)) for sd in (offset, heading)),
    )
    return Car(gain, (offset, heading), errors)
