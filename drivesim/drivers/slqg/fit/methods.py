"""The five estimation methods of Schmitt et al. (2017)."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import jax
import numpy as np
from scipy.optimize import brentq

from drivesim.core import kalman
from drivesim.core.gaze import ROAD, TARGETS
from drivesim.core.progress import Advance, progress_bar
from drivesim.core.types import Floats, Ints
from drivesim.data.models import read_model
from drivesim.data.recordings.dataset import Dataset
from drivesim.drivers.slqg import PAPERS, SHIPPED, glances, policy
from drivesim.drivers.slqg.fit.pieces import Car, Steps, cut_pieces, estimate_car
from drivesim.drivers.slqg.fit.regression import regress
from drivesim.drivers.slqg.fit.search import (
    GENERIC,
    LOG_BOUNDS,
    NAMES,
    NOISES,
    REWARDS,
    STEERING,
    Search,
    double_precision,
    indices_of,
    noise_names,
)
from drivesim.drivers.slqg.steering import RATE
from drivesim.fitting.job import Fitted, Job, on_bounds
from drivesim.fitting.split import hold_out
from drivesim.scenarios.lane_keeping import PAPER
from drivesim.scenarios.lane_keeping.settings import LaneKeepingSettings

# The paper's guessed driver knows the lane position to within a 96% interval this wide.
_GUESSED_INTERVAL = 0.3  # m
_GUESSED_AT_SPEED = 80 / 3.6  # m/s

_VAGUE = 0.5  # A parameter whose logarithm has a larger standard error is not identified.
_AS_GOOD_AS_UNSEEN = 0.5  # rad of heading noise
_LARGEST_NOISE = (100, 1)  # m and rad, the most that a model file holds
_LARGEST_DISTURBANCE = (0.5, 0.05)  # m and rad, the most that an env accepts
_Z_95 = 1.96
_GLANCE_TERMS = ("glance_utility", "switch_cost", "watchfulness", "caution")

# For each maximisation of a method: the parameters that it moves, and whether glances count.
_STAGES: dict[str, list[tuple[Ints, bool]]] = {
    "regression": [],
    "guessed-sensors": [(REWARDS, True)],
    "fixed-policy": [(NOISES, False), (REWARDS, True)],
    "steering": [(np.append(STEERING, NOISES), False), (REWARDS, True)],
    "joint": [(np.append(REWARDS, NOISES), True)],
}
_GUESSING_METHODS = ("regression", "guessed-sensors")


class Stage(NamedTuple):
    """The result of one maximisation."""

    logs: Floats
    free: Ints  # the indices in `NAMES` of the parameters that it moved
    with_glances: bool


class _Estimate(NamedTuple):
    """A parameter as the fit reports it, with its 95% interval."""

    value: float | None  # None for the noise of a target from which nothing is seen
    standard_error: float
    low: float
    high: float
    identified: bool


def search_for(
    steps: Steps,
    situations: policy.Situation,
    road: LaneKeepingSettings,
    *,
    extensions: bool,
    tick: Advance,
    finite_horizon: bool = False,
) -> tuple[Search, Car]:
    """Estimate the car from these pieces, and set up the `Search` for its driver."""
    car = estimate_car(steps, road.curve_disturbance)
    usual = policy.Conditions.of(road)._replace(
        steering_gain=car.steering_gain, disturbance=np.array(car.disturbance)
    )
    search = Search(
        usual, situations, steps, extensions=extensions, tick=tick, finite_horizon=finite_horizon
    )
    return search, car


def _guessed_road_noise(search: Search) -> Floats:
    """The paper's guess at the SDs with which offset (m) and heading (rad) are seen on the road.

    Both states have one signal-to-noise ratio. The paper gives that ratio without defining it, but
    also says how precisely the lane position is then known. The ratio is solved from the latter.
    """
    steps = search.steps
    signal = [np.std(np.asarray(state)[steps.steers]) for state in (steps.offset, steps.heading)]
    pushes = search.usual.pushes(_GUESSED_AT_SPEED, sharpness=0.0)

    def noise_for(log_factor: float) -> Floats:
        return np.exp(log_factor) * np.maximum(signal, 1e-4)

    def excess_width(log_factor: float) -> float:
        on_offset, on_heading = noise_for(log_factor)
        variance, _, _ = glances.on_road_covariance(
            np, _GUESSED_AT_SPEED, pushes, (on_offset, on_heading)
        )
        return float(2 * kalman.BAND_96 * np.sqrt(variance)) - _GUESSED_INTERVAL

    return noise_for(brentq(excess_width, -10, 20))


def _unshown(search: Search) -> set[str]:
    """The parameters about which the search's pieces say nothing at all."""
    steps, names = search.steps, set[str]()
    if len(np.unique(search.situations.room)) == 1:
        names.add("room_exponent")
    if not (steps.chooses & steps.switched).any():
        names.update(_GLANCE_TERMS)
    looked_at = np.unique(steps.gaze[steps.steers])
    for code, target in enumerate(TARGETS):
        if code not in looked_at:
            names.update(noise_names(target))
    return names & set(np.array(NAMES)[search.in_model])


def _shipped_parameters(search: Search) -> Mapping[str, Any]:
    """The parameters of the shipped driver of the kind that is being fitted."""
    return read_model(SHIPPED if search.extensions else PAPERS).parameters


def _starting_point(method: str, search: Search) -> Floats:
    """Generic logarithms, but for guessed sensors and the rewards that the data cannot show."""
    logs, shipped = GENERIC.copy(), _shipped_parameters(search)
    if method in _GUESSING_METHODS:
        logs[NOISES] = np.log(kalman.UNSEEN)
        logs[indices_of(noise_names(TARGETS[ROAD]))] = np.log(_guessed_road_noise(search))
    for name in _unshown(search).intersection(policy.Rewards._fields):
        logs[NAMES.index(name)] = np.log(shipped[name])
    return logs


def estimate(method: str, search: Search, job: Job) -> tuple[Floats, list[Stage]]:
    """The logarithms of the parameters by this method, and the stages that led to them."""
    logs, stages = _starting_point(method, search), []
    movable = search.in_model & ~np.isin(NAMES, list(_unshown(search)))
    for indices, with_glances in _STAGES[method]:
        free = indices[movable[indices]]
        logs = search.maximise(logs, free, with_glances=with_glances, effort=job.effort)
        stages.append(Stage(logs, free, with_glances))
    return logs, stages


def kind_of(method: str) -> str:
    """The kind of model that a method gives."""
    return "slqg-regression" if method == "regression" else "slqg"


def parameters_of(method: str, logs: Floats, search: Search) -> dict[str, Any]:
    """The content of a model file. What the data says nothing about is the shipped driver's."""
    rewards, conditions = search.unpack(logs)
    steps, shipped = jax.tree.map(np.asarray, search.steps), _shipped_parameters(search)
    noise = dict(shipped["sensor_noise"])
    for code in np.unique(steps.gaze[steps.steers]):
        on_offset, on_heading = np.minimum(conditions.sensor_noise[code], _LARGEST_NOISE)
        is_blind = code != ROAD and on_heading > _AS_GOOD_AS_UNSEEN
        noise[TARGETS[code]] = None if is_blind else [on_offset, on_heading]
    if method == "regression":
        behaviour = regress(conditions, steps)
    else:
        behaviour = {name: value for name, value in rewards._asdict().items() if name in shipped}
        behaviour |= {name: value for name, value in shipped.items() if name.endswith("_spread")}
    return behaviour | {
        "sensor_noise": noise,
        "steering_gain": conditions.steering_gain,
        "disturbance": conditions.disturbance,
    }


def _driver_estimates(
    search: Search, stages: list[Stage], people: Ints, sensor_noise: Mapping[str, object]
) -> dict[str, _Estimate]:
    """Each parameter that a stage moved, as the last such stage left it."""
    unseen: set[str] = set()
    for target, noise in sensor_noise.items():
        if noise is None:
            unseen.update(noise_names(target))
    estimates = {}
    for logs, free, with_glances in stages:
        errors = search.standard_errors(logs, free, people, with_glances=with_glances)
        for index, error in zip(free, errors, strict=True):
            name = NAMES[index]
            value, low, high = np.exp(logs[index] + np.array([0, -_Z_95, _Z_95]) * error)
            if name in unseen:
                estimates[name] = _Estimate(None, value * error, low, high, identified=False)
            else:
                estimates[name] = _Estimate(value, value * error, low, high, bool(error < _VAGUE))
    return {name: estimates[name] for name in NAMES if name in estimates}


def _car_estimates(car: Car) -> dict[str, _Estimate]:
    """The car's three constants."""
    names = ("steering_gain", "offset_disturbance", "heading_disturbance")
    values = (car.steering_gain, *car.disturbance)
    return {
        name: _Estimate(value, error, value - _Z_95 * error, value + _Z_95 * error, True)
        for name, value, error in zip(names, values, car.standard_errors, strict=True)
    }


def _seen_ranges(steps: Steps, car: Car) -> dict[str, list[float]]:
    """The settings within which the fitted driver has been observed."""
    speeds, sharpest = steps.speed[steps.steers], np.abs(steps.previews[steps.steers]).max()
    return {
        "speed": [speeds.min(), speeds.max()],
        "curvature": [-sharpest, sharpest],
        "steering_gain": [0.9 * car.steering_gain, 1.1 * car.steering_gain],
    }


def _report(
    method: str, search: Search, logs: Floats, estimates: dict[str, _Estimate], held_out: Steps
) -> dict[str, Any]:
    """What the model file says about the fit."""
    report: dict[str, Any] = {
        "method": method,
        "estimates": {name: row._asdict() for name, row in estimates.items()},
        "unidentified": [],
    }
    if method != "regression":  # Regression has no likelihood of this form.
        vague = {name for name, row in estimates.items() if not row.identified} | _unshown(search)
        report["unidentified"] = [name for name in NAMES if name in vague]
        score = jax.jit(search.scores)(logs, held_out, 1.0).sum()
        report["validation_loss"] = -float(score) / max(int(held_out.steers.sum()), 1)
    return report


def fit(job: Job, data: Dataset, *, extensions: bool = True) -> Fitted:
    """Estimate the rewards and senses by the job's method, with standard errors."""
    settings = dict(job.road) if extensions else PAPER | dict(job.road)
    road = LaneKeepingSettings.checked(settings)
    pieces, situations, places = cut_pieces(data, road)
    training, validation = hold_out(data, places, len(pieces.rate) / RATE, job.rng)
    steps = pieces.take(training)
    people = data.people[places.episodes[training]] if data.drivers else np.zeros_like(training)

    with double_precision(), progress_bar("likelihood evaluations", None, job.progress) as tick:
        search, car = search_for(steps, situations, road, extensions=extensions, tick=tick)
        logs, stages = estimate(job.method, search, job)
        parameters = parameters_of(job.method, logs, search)
        of_driver = _driver_estimates(search, stages, people, parameters["sensor_noise"])
        estimates = of_driver | _car_estimates(car)
        report = _report(job.method, search, logs, estimates, pieces.take(validation))

    saved_logs = {name: logs[NAMES.index(name)] for name, row in of_driver.items() if row.value}
    settings["steering_gain"] = car.steering_gain
    settings["disturbance"] = np.minimum(car.disturbance, _LARGEST_DISTURBANCE)
    return Fitted(
        kind_of(job.method),
        parameters,
        _seen_ranges(steps, car),
        report,
        on_bounds(saved_logs, LOG_BOUNDS),
        settings,
    )


def fit_paper(job: Job, data: Dataset) -> Fitted:
    """Fit the paper's driver, whose reward has no extensions and whose gaze moves in no time."""
    return fit(job, data, extensions=False)
