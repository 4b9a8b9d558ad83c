"""A law driving the windows of a recording, each with parameters of its own."""

import copy
from typing import Any

import numpy as np
from scipy.optimize import least_squares

from drivesim.core.errors import DrivesimError, unknown
from drivesim.core.types import Floats, Ints
from drivesim.data.recordings.dataset import Dataset
from drivesim.drivers.laws.agent import kind_of
from drivesim.drivers.laws.declaring import Law, checked_bounds
from drivesim.evaluation.episodes.comparison import Participant
from drivesim.evaluation.episodes.rollout import roll_out
from drivesim.evaluation.scoring.outcome import measures_of
from drivesim.fitting.job import Job
from drivesim.sim.scenario import scenario_named

_LEAST_SECONDS = 120
_SAMPLE_TIME = 0.5  # Seconds between the errors that count.
_AT_ONCE = 2048  # rows
_NUDGE = 2e-4  # A share of a range, for derivatives. Actions have only single precision.


def _bounds(law: Law, job: Job) -> dict[str, tuple[float, float]]:
    """The law's own bounds, with those that the user gave in their place."""
    known = law.options_type.model_fields.keys() - {"noise"} | law.bounds.keys()
    if strange := job.bounds.keys() - known:
        raise unknown(f"parameter of {law.name}", min(strange), sorted(known))
    bounds = law.bounds | {name: checked_bounds(name, x) for name, x in job.bounds.items()}
    low, high = bounds.get("desired_speed", (0, 0))
    if low < high and not law.minds_open_road:
        raise DrivesimError(f"{law.name} has no term for desired_speed, so give one number for it")
    for ends in zip(*bounds.values(), strict=True):
        law.options_type.checked(dict(zip(bounds, ends, strict=True)))
    return bounds


class Replays:
    """The errors of a law against the recorded people.

    Parameters are given as `places`: from 0 at the lower bound to 1 at the upper.
    """

    def __init__(self, law: Law, job: Job, data: Dataset) -> None:
        bounds = _bounds(law, job)
        self.held = {name: low for name, (low, high) in bounds.items() if low == high}
        self.bounds = {name: span for name, span in bounds.items() if name not in self.held}
        if not self.bounds:
            raise DrivesimError(f"{law.name} has no parameter with bounds, so nothing to fit")
        self.low, self.high = np.array(list(self.bounds.values())).T
        self.agent = agent = kind_of(law)(None, law=law, **self.held)
        self.start = np.array([law.defaults[name] for name in self.bounds])
        self.start = ((self.start - self.low) / (self.high - self.low)).clip(0, 1)
        self.settings = settings = self._settings(law, job, data)
        self.windows, self.people = settings.windows, data.people[settings.windows.episodes]
        self.unit = "drivers" if data.drivers else "episodes"
        self.seconds = (settings.steps - settings.warm_up_steps) / settings.rate
        usable = data.lengths[data.lengths >= settings.steps].sum() / settings.rate
        if usable < _LEAST_SECONDS:
            raise DrivesimError(
                f"{data.source} has {usable:.0f} s of driving in stretches of "
                f"{settings.steps / settings.rate:g} s or more; "
                f"a fit needs at least {_LEAST_SECONDS} s"
            )
        if np.diff(self.windows.columns[agent.moved]).std() * settings.rate < 1e-3:
            what = agent.moved.replace("_", " ")
            raise DrivesimError(
                f"the driver in {data.source} hardly changes {what}; a fit needs it"
            )
        self._template = Participant.of(agent, settings).template
        self._template.prepare_for_fitting()
        every = round(_SAMPLE_TIME * settings.rate)
        self._samples = np.s_[settings.warm_up_steps + every :: every]

    def _settings(self, law: Law, job: Job, data: Dataset) -> Any:
        """The person drives until a delayed driver has seen enough, and keeps their own eyes."""
        warm_up = 0.0
        if law.reacts:
            warm_up = self.bounds.get("reaction_time", [self.agent.options.reaction_time])[-1]
        if "acceleration" in law.inputs:
            warm_up += 0.1
        given = {**job.road, "data": data, "warm_up": warm_up}
        if np.any(data.columns.get("gaze", 0)):
            given["glances"] = "recorded"
        return scenario_named(law.scenario).simulation.settings_type.checked(given)

    def values(self, places: Floats) -> dict[str, Floats]:
        """The parameters that places `[..., parameters]` stand for."""
        values = self.low + places * (self.high - self.low)
        return dict(zip(self.bounds, np.ascontiguousarray(values.T), strict=True))

    def _driven(self, places: Floats, windows: Ints) -> Floats:
        simulation, agent = self._template.resized(len(windows)), copy.copy(self.agent)
        simulation.load(0, windows)
        agent.trial = self.values(places)
        with np.errstate(all="ignore"):
            steps = roll_out(simulation, agent, list(agent.tracked))[self._samples]
        errors = [
            (steps[name].T - self.windows.columns[name][windows][:, self._samples]) / usual
            for name, usual in agent.tracked.items()
        ]
        return np.stack(errors, axis=1)

    def errors(self, places: Floats, windows: Ints) -> Floats:
        """`[windows, tracked columns, samples]`, in units of a usual error."""
        places = np.broadcast_to(places, (len(windows), len(self.bounds)))
        parts = (slice(first, first + _AT_ONCE) for first in range(0, len(windows), _AT_ONCE))
        return np.concatenate([self._driven(places[part], windows[part]) for part in parts])

    def residuals(self, places: Floats, windows: Ints) -> Floats:
        """`[windows, n]`, whose squares sum to log(1 + mean squared error) in each window.

        The logarithm keeps the few drivers that no values suit from deciding the fit.
        """
        errors = self.errors(places, windows).reshape(len(windows), -1)
        squared = (errors**2).mean(axis=1, keepdims=True) + 1e-12
        return errors * np.sqrt(np.log1p(squared) / squared / errors.shape[1])

    def losses(self, places: Floats, windows: Ints) -> Floats:
        """That logarithm for each window."""
        return (self.residuals(places, windows) ** 2).sum(axis=1)

    def slopes(self, places: Floats, windows: Ints) -> tuple[Floats, Floats]:
        """The residuals `[windows, n]`, and their derivatives `[windows, n, parameters]`."""
        count = len(self.bounds)
        places = np.broadcast_to(places, (len(windows), count))
        nudges = np.where(places > 0.5, -_NUDGE, _NUDGE)
        tried = places + np.eye(count + 1, count, -1)[:, None] * nudges
        found = self.residuals(tried.reshape(-1, count), np.tile(windows, count + 1))
        here, *moved = found.reshape(count + 1, len(windows), -1)
        return here, np.stack([one - here for one in moved], axis=-1) / nudges[:, None]

    def refined(self, start: Floats, windows: Ints, steps: int) -> Floats:
        """The places near `start` with the least loss over these windows."""
        return least_squares(
            lambda places: self.residuals(places, windows).ravel(),
            start.clip(_NUDGE, 1 - _NUDGE),
            lambda places: self.slopes(places, windows)[1].reshape(-1, len(start)),
            bounds=(0, 1),
            ftol=2e-5,
            xtol=1e-5,
            max_nfev=steps,
        ).x

    def ranges(self) -> dict[str, list[float]]:
        """The lowest and highest speed and so on that the people showed."""
        columns, count = self.windows.columns, len(self.people)
        fields = self._template.measured_fields
        steps = np.zeros((self.settings.steps + 1, count), [(name, float) for name in fields])
        for name in columns.keys() & fields:
            steps[name] = columns[name].T
        lengths, collided = np.full(count, self.settings.steps), np.zeros(count, bool)
        extremes = measures_of(self.settings).of_steps(steps, lengths, collided).extremes
        return {
            name: [float(low.min()), float(high.max())] for name, (low, high) in extremes.items()
        }
