"""The five estimation methods of Schmitt et al. (2017)."""

from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np

from drivesim.core.compiled import Array
from drivesim.core.gaze import ROAD, TARGETS
from drivesim.core.progress import Advance, progress_bar
from drivesim.data.models import read_model
from drivesim.data.recordings.dataset import Dataset
from drivesim.drivers.slqg import PAPERS, SHIPPED, policy
from drivesim.drivers.slqg.fit import search as searching
from drivesim.drivers.slqg.fit.pieces import Car, Steps, cut_pieces, estimate_car
from drivesim.drivers.slqg.fit.regression import regress
from drivesim.drivers.slqg.fit.search import (
    GENERIC,
    NAMES,
    NOISES,
    STEERING,
    Search,
    double_precision,
)
from drivesim.drivers.slqg.steering import RATE
from drivesim.fitting.job import Fitted, Job, on_bounds
from drivesim.fitting.split import hold_out
from drivesim.scenarios.lane_keeping import PAPER
from drivesim.scenarios.lane_keeping.settings import LaneKeepingSettings

_VAGUE = 0.5  # a standard error of a logarithm above this leaves the parameter unidentified
_AS_GOOD_AS_UNSEEN = 0.5  # rad
_GLANCE_TERMS = ("glance_utility", "switch_cost", "watchfulness", "caution")


class Stage(NamedTuple):
    """The result of one maximisation."""

    logs: Array
    free: Array  # the places in `NAMES` that it moved
    with_glances: bool


def search_for(
    steps: Steps,
    situations: policy.Situation,
    road: LaneKeepingSettings,
    *,
    later_terms: bool,
    tick: Advance,
) -> tuple[Search, Car]:
    """The car that these pieces show, and the search for its driver."""
    car = estimate_car(steps, road.curve_disturbance)
    usual = policy.Conditions.of(road)._replace(
        steering_gain=car.steering_gain, disturbance=np.array(car.disturbance)
    )
    return Search(usual, situations, steps, later_terms=later_terms, tick=tick), car


def _unshown(search: Search) -> set[str]:
    """The parameters that these pieces cannot show at all."""
    steps, names = search.steps, set[str]()
    if len(np.unique(search.situations.room)) == 1:
        names.add("room_exponent")
    if not (steps.chooses & steps.switched).any():
        names |= set(_GLANCE_TERMS)
    for code in set(range(len(TARGETS))) - set(np.unique(steps.gaze[steps.steers]).tolist()):
        names |= {name for name in NAMES if name.startswith(f"{TARGETS[code]}_")}
    return names


def _shipped(search: Search) -> Path:
    return SHIPPED if search.in_model.all() else PAPERS


def estimate(method: str, search: Search, job: Job) -> tuple[Array, list[Stage]]:
    """The parameters' logarithms, and the stages that led to them."""
    rewards, everything = np.arange(NOISES[0]), np.arange(len(NAMES))
    start, stages = {
        "regression": (searching.guessed_sensors(search.steps), []),
        "guessed-sensors": (searching.guessed_sensors(search.steps), [(rewards, True)]),
        "fixed-policy": (GENERIC, [(NOISES, False), (rewards, True)]),
        "steering": (GENERIC, [(np.append(STEERING, NOISES), False), (rewards, True)]),
        "joint": (GENERIC, [(everything, True)]),
    }[method]
    logs, done, shipped = start.copy(), [], read_model(_shipped(search)).parameters
    unshown = np.isin(NAMES, list(_unshown(search)))
    for place in rewards[(unshown & search.in_model)[rewards]]:
        logs[place] = np.log(shipped[NAMES[place]])
    for places, with_glances in stages:
        free = places[(search.in_model & ~unshown)[places]]
        logs = search.maximise(logs, free, with_glances=with_glances, effort=job.effort)
        done.append(Stage(logs, free, with_glances))
    return logs, done


def kind_of(method: str) -> str:
    """The kind of model that a method gives."""
    return "slqg-regression" if method == "regression" else "slqg"


def parameters_of(method: str, logs: Array, search: Search) -> dict[str, Any]:
    """The content of a model file. What the data says nothing about is the shipped driver's."""
    (rewards, conditions), steps = search.unpack(logs), jax.tree.map(np.asarray, search.steps)
    shipped = read_model(_shipped(search)).parameters
    noise = dict(shipped["sensor_noise"])
    for code in np.unique(steps.gaze[steps.steers]):
        pair = np.minimum(conditions.sensor_noise[code], (100, 1))
        noise[TARGETS[code]] = None if code != ROAD and pair[1] > _AS_GOOD_AS_UNSEEN else pair
    if method == "regression":
        behaviour = regress(conditions, steps)
    else:
        behaviour = {name: x for name, x in rewards._asdict().items() if name in shipped}
        behaviour |= {name: x for name, x in shipped.items() if name.endswith("_spread")}
    car = {"steering_gain": conditions.steering_gain, "disturbance": conditions.disturbance}
    return behaviour | {"sensor_noise": noise} | car


def _estimates(
    search: Search, car: Car, stages: list[Stage], people: Array, saved: dict[str, Any]
) -> dict[str, Any]:
    """Each parameter as it is saved, with its standard error and interval."""
    table: dict[str, tuple[Any, ...]] = {}
    for logs, free, with_glances in stages:
        errors = search.standard_errors(logs, free, people, with_glances=with_glances)
        for index, error in zip(free, errors, strict=True):
            value, low, high = np.exp(logs[index] + np.array([0, -1.96, 1.96]) * error)
            unseen = index in NOISES and saved["sensor_noise"][NAMES[index][0]] is None
            identified = bool(error < _VAGUE) and not unseen
            table[NAMES[index]] = (None if unseen else value, value * error, low, high, identified)
    names = ("steering_gain", "offset_disturbance", "heading_disturbance")
    for name, value, error in zip(
        names, (car.steering_gain, *car.disturbance), car.standard_errors, strict=True
    ):
        table[name] = (value, error, value - 1.96 * error, value + 1.96 * error, True)
    keys = ("value", "standard_error", "low", "high", "identified")
    return {
        name: dict(zip(keys, table[name], strict=True))
        for name in (*NAMES, *names)
        if name in table
    }


def _seen_ranges(steps: Steps, car: Car) -> dict[str, list[float]]:
    speeds, sharpest = steps.speed[steps.steers], np.abs(steps.previews[steps.steers]).max()
    return {
        "speed": [speeds.min(), speeds.max()],
        "curvature": [-sharpest, sharpest],
        "steering_gain": [0.9 * car.steering_gain, 1.1 * car.steering_gain],
    }


def fit(job: Job, data: Dataset, *, later_terms: bool = True) -> Fitted:
    """Estimate the rewards and senses by the job's method, with standard errors."""
    method, given = job.method, ({} if later_terms else PAPER) | dict(job.road)
    road = LaneKeepingSettings.checked(given)
    steps, situations, places = cut_pieces(data, road)
    training, validation = hold_out(data, places, len(steps.rate) / RATE, job.rng)
    held, steps = steps.take(validation), steps.take(training)
    with double_precision(), progress_bar("likelihood evaluations", None, job.progress) as tick:
        search, car = search_for(steps, situations, road, later_terms=later_terms, tick=tick)
        logs, stages = estimate(method, search, job)
        saved = parameters_of(method, logs, search)
        people = data.people[places.episodes[training]] * bool(data.drivers)
        table = _estimates(search, car, stages, people, saved)
        report: dict[str, Any] = {"method": method, "estimates": table}
        vague = {name for name, row in table.items() if not row["identified"]}
        unshown = _unshown(search) & set(np.array(NAMES)[search.in_model]) if stages else set()
        report["unidentified"] = [name for name in NAMES if name in vague | unshown]
        if stages:
            score = jax.jit(search.scores)(logs, held, 1.0).sum()
            report["validation_loss"] = -float(score) / max(held.steers.sum(), 1)
    fitted = {
        name: logs[NAMES.index(name)] for name in table.keys() & NAMES if table[name]["value"]
    }
    driven = given | {
        "steering_gain": car.steering_gain,
        "disturbance": np.minimum(car.disturbance, (0.5, 0.05)),
    }
    bounded = on_bounds(fitted, searching.LOG_BOUNDS)
    return Fitted(kind_of(method), saved, _seen_ranges(steps, car), report, bounded, driven)


def fit_paper(job: Job, data: Dataset) -> Fitted:
    """The same for the paper's driver, whose gaze moves in no time."""
    return fit(job, data, later_terms=False)
