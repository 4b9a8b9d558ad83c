"""The five estimation methods of Schmitt et al. (2017)."""

from typing import Any

import jax
import numpy as np

from drivesim.agents.slqg import SHIPPED
from drivesim.agents.slqg.fit.pieces import Car, Steps, cut_pieces, estimate_car
from drivesim.agents.slqg.fit.regression import regress
from drivesim.agents.slqg.fit.search import (
    GENERIC,
    NAMES,
    NOISES,
    REWARDS,
    STEERING,
    Search,
    guessed_sensors,
    piece_scores,
    unpack,
)
from drivesim.agents.slqg.steering import RATE
from drivesim.core.compiled import Array
from drivesim.core.gaze import ROAD, TARGETS
from drivesim.fitting.job import Fitted, Job
from drivesim.fitting.split import hold_out
from drivesim.models import read_model
from drivesim.progress import progress_bar
from drivesim.recordings.dataset import Dataset

_VAGUE = 0.5  # a standard error of a logarithm above this leaves the parameter unidentified
_AS_GOOD_AS_UNSEEN = 0.5  # rad


def estimate(
    method: str, search: Search, job: Job
) -> tuple[Array, list[tuple[Array, Array, bool]]]:
    """The parameters' logarithms, and each stage's result, free parameters and use of glances."""
    everything = np.arange(len(NAMES))
    start, stages = {
        "regression": (guessed_sensors(search.steps), []),
        "guessed-sensors": (guessed_sensors(search.steps), [(REWARDS, True)]),
        "fixed-policy": (GENERIC, [(NOISES, False), (REWARDS, True)]),
        "steering": (GENERIC, [(np.append(STEERING, NOISES), False), (REWARDS, True)]),
        "joint": (GENERIC, [(everything, True)]),
    }[method]
    logs, done = start, []
    for free, with_glances in stages:
        logs = search.maximise(logs, free, with_glances=with_glances, effort=job.effort)
        done.append((logs, free, with_glances))
    return logs, done


def kind_of(method: str) -> str:
    """The kind of model that a method gives."""
    return "slqg-regression" if method == "regression" else "slqg"


def parameters_of(method: str, logs: Array, car: Car, steps: Steps) -> dict[str, Any]:
    """The content of a model file. What the data says nothing about is the shipped driver's."""
    rewards, conditions = unpack(logs, car)
    shipped = read_model(SHIPPED).parameters
    seen = np.unique(steps.gaze[steps.steers])
    noise = dict(shipped["sensor_noise"])
    for code in seen:
        pair = np.minimum(conditions.sensor_noise[code], (100, 1))
        noise[TARGETS[code]] = None if code != ROAD and pair[1] > _AS_GOOD_AS_UNSEEN else pair
    if method == "regression":
        behaviour = regress(conditions, steps)
    else:
        behaviour = {
            key: shipped[key] for key in shipped if key.endswith("_spread")
        } | rewards._asdict()
        if not (steps.chooses & steps.switched).any():
            behaviour |= {key: shipped[key] for key in ("glance_utility", "switch_cost")}
    return behaviour | {
        "sensor_noise": noise,
        "steering_gain": car.steering_gain,
        "disturbance": car.disturbance,
    }


def _estimates(
    search: Search, stages: list[tuple[Array, Array, bool]], people: Array
) -> dict[str, Any]:
    car, table = search.car, {}
    for logs, free, with_glances in stages:
        errors = search.standard_errors(logs, free, people, with_glances=with_glances)
        for index, error in zip(free, errors, strict=True):
            value, low, high = np.exp(logs[index] + np.array([0, -1.96, 1.96]) * error)
            table[NAMES[index]] = (value, value * error, low, high, bool(error < _VAGUE))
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


def seen_ranges(steps: Steps, car: Car) -> dict[str, list[float]]:
    speeds, sharpest = steps.speed[steps.steers], np.abs(steps.previews[steps.steers]).max()
    return {
        "speed": [speeds.min(), speeds.max()],
        "curvature": [-sharpest, sharpest],
        "steering_gain": [0.9 * car.steering_gain, 1.1 * car.steering_gain],
    }


def fit(job: Job, data: Dataset) -> Fitted:
    """Estimate the rewards and senses by the job's method, with standard errors."""
    method = job.method
    steps, speeds, places = cut_pieces(data)
    training, validation = hold_out(data, places, len(steps.rate) / RATE, job.rng)
    held, steps = steps.take(validation), steps.take(training)
    car = estimate_car(steps)
    with jax.enable_x64(), progress_bar("likelihood evaluations", None, job.progress) as tick:
        search = Search(car, speeds, steps, tick)
        logs, stages = estimate(method, search, job)
        table = _estimates(
            search, stages, data.people[places.episodes[training]] * bool(data.drivers)
        )
        report: dict[str, Any] = {"method": method, "estimates": table}
        report["unidentified"] = [name for name, row in table.items() if not row["identified"]]
        if stages:
            score = piece_scores(logs, car, speeds, held, 1.0).sum()
            report["validation_loss"] = -float(score) / max(held.steers.sum(), 1)
        return Fitted(
            kind_of(method),
            parameters_of(method, logs, car, steps),
            seen_ranges(steps, car),
            report,
        )
