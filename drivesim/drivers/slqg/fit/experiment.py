"""The experiment of Schmitt et al. (2017), on simulated drivers, since its data is private."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations, product
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import rel_entr
from scipy.stats import wilcoxon

from drivesim.core.gaze import NO_TASK, ROAD
from drivesim.core.progress import progress_bar
from drivesim.core.types import Floats, Ints, Records
from drivesim.data.models import Model, read_model
from drivesim.data.recordings.dataset import Dataset
from drivesim.drivers.loading import load_agent
from drivesim.drivers.slqg import METHODS, PAPERS, policy
from drivesim.drivers.slqg.agent import Slqg, switch_table
from drivesim.drivers.slqg.fit.methods import estimate, kind_of, parameters_of, search_for
from drivesim.drivers.slqg.fit.pieces import cut_pieces, steps_off_road
from drivesim.drivers.slqg.fit.search import double_precision
from drivesim.drivers.slqg.glances import LONGEST_GLANCE
from drivesim.drivers.slqg.linear import LinearDriver, Scene, Tables
from drivesim.drivers.slqg.regressed import Regressed
from drivesim.drivers.slqg.steering import RATE
from drivesim.evaluation.episodes.rollout import roll_out
from drivesim.fitting.job import Job, plain
from drivesim.scenarios.lane_keeping import PAPER, LaneKeeping
from drivesim.scenarios.lane_keeping.settings import LaneKeepingSettings
from drivesim.scenarios.lane_keeping.simulation import LaneKeepingSimulation

TABLE_1 = {"KL": (0.64, 0.55, 0.28, 0.27, 0.25), "NLL": (-7.00, -8.58, -8.52, -8.56, -8.58)}
"""The paper's median scores for methods 1 to 5."""

SPEEDS = (80 / 3.6, 90 / 3.6, 110 / 3.6)  # m/s
DISPLAYS = (None, "H", "C", "N")
SNIPPET = 5 * RATE  # steps
FINITE, STATIONARY = "finite horizon", "stationary"

_STATES = ("offset", "heading", "wheel_angle")
_MOTORWAY = PAPER | {"shoulder": 100}  # So wide a shoulder lets no drive end early.
_VARIATION = 0.25  # the SD of the logarithm of each parameter among the simulated drivers
_SNIPPETS_AT_ONCE = 20


def simulate_study(drivers: list[Model], repeats: int, seed: int, **settings: Any) -> Dataset:
    """Let each driver drive every speed with every display `repeats` times on the motorway."""
    drives: list[Records] = []
    names = LaneKeeping.recording.columns
    for model, speed, display in product(drivers, SPEEDS, DISPLAYS):
        agent = load_agent(model)
        scene = LaneKeepingSettings.checked(
            {**_MOTORWAY, "speed": speed, "display": display, **settings}
        )
        simulation = LaneKeepingSimulation(agent.adapt(scene), repeats)
        simulation.load(seed, len(drives) + np.arange(repeats))
        drives += list(roll_out(simulation, agent, names).T)
    count, steps = len(drives), np.concatenate(drives)
    return Dataset(
        source="simulated drivers",
        scenario=LaneKeepingSettings.scenario,
        columns={name: steps[name].copy() for name in names},
        first=np.arange(count) * len(drives[0]),
        names=[str(number) for number in range(count)],
        drivers=[str(number * len(drivers) // count) for number in range(count)],
        files=np.zeros(count, int),
    )


def varied_drivers(count: int, rng: np.random.Generator) -> list[Model]:
    """The paper's driver, with every reward weight and sensor noise varied by about a quarter."""
    shipped = read_model(PAPERS)

    def varied(value: float | list[float] | None) -> float | list[float] | None:
        if value is None:
            return None
        return plain(np.array(value) * rng.lognormal(0, _VARIATION, np.shape(value)))

    def draw() -> Model:
        noise = {name: varied(sds) for name, sds in shipped.parameters["sensor_noise"].items()}
        rewards = {name: varied(shipped.parameters[name]) for name in policy.PAPER_TERMS}
        return replace(shipped, parameters={**rewards, "sensor_noise": noise})

    return [draw() for _ in range(count)]


class FiniteHorizonSlqg(Slqg):
    """An SLQG driver who plans only to the end of the episode, as in the paper."""

    def plan(self, scene: Scene) -> Tables:
        wheel, odds = policy.finite_policy(
            np, self.rewards, scene.conditions, scene.situation, scene.settings.steps
        )
        # The tables also have axes for the driver and the lead's urgency, each of length 1 here.
        gains = self.gains(wheel)[None, :, :, 0, 0]
        switches = switch_table(odds.swapaxes(0, 1))[None, ..., None, :]
        return Tables(gains, switches, np.array(1))


def _dwell_counts(gaze: Ints, first_dwell: Ints, samples: int) -> Ints:
    """How many steps `[snippets, d]` each snippet's drives spent at each d, after their start.

    `gaze` is `[time, drives]`, in which each snippet has `samples` drives side by side.
    """
    snippet_of_drive = np.arange(len(first_dwell)) // samples
    shape = (len(first_dwell) // samples, LONGEST_GLANCE + 1)
    dwell, cells = first_dwell, []
    for target in gaze[1:]:
        dwell = np.where(target == ROAD, 0, np.minimum(dwell + 1, LONGEST_GLANCE))
        cells.append(snippet_of_drive * shape[1] + dwell)
    return np.bincount(np.concatenate(cells), minlength=shape[0] * shape[1]).reshape(shape)


def _dwell_divergence(observed: Ints, predicted: Ints) -> Floats:
    """The paper's eq. 34: the KL divergence `[snippets]` between two `_dwell_counts`."""
    # Half a step at every d keeps the divergence finite where no sample got that far.
    smoothed = predicted + 0.5
    return rel_entr(observed / SNIPPET, smoothed / smoothed.sum(1, keepdims=True)).sum(1)


def _state_nll(observed: Floats, sampled: Floats) -> Floats:
    """The paper's eq. 35: the mean negative log density `[snippets]` of the observed states.

    The density is that of a Gaussian fitted to the samples. `observed` is `[time, snippets, 3]`,
    and `sampled` is `[time, snippets, 3, samples]`.
    """
    mean = sampled.mean(-1, keepdims=True)
    covariance = (sampled - mean) @ (sampled - mean).mT / (sampled.shape[-1] - 1)
    error = observed[..., None] - mean
    distance = (error.mT @ np.linalg.solve(covariance, error))[..., 0, 0]
    return (distance + np.linalg.slogdet(2 * np.pi * covariance).logabsdet).mean(0) / 2


def snippet_scores(
    agent: LinearDriver, data: Dataset, samples: int, seed: int
) -> dict[str, Floats]:
    """The KL and NLL `[snippets]` of every 5 s snippet. KL is NaN for a snippet without a task.

    The agent drives each snippet `samples` times, from the snippet's recorded first state.
    """
    assert agent.model is not None
    car = {key: agent.model.parameters[key] for key in ("steering_gain", "disturbance")}
    dwell, _ = steps_off_road(data)
    data = replace(data, columns=data.columns | {"dwell": dwell})
    scene = agent.adapt(
        LaneKeepingSettings.checked({**_MOTORWAY, "data": data, "duration": SNIPPET / RATE, **car})
    )
    assert scene.windows is not None
    recorded, count = scene.windows.columns, len(scene.windows.starts)
    template = LaneKeepingSimulation(scene, 1)

    kl, nll = np.empty(count), np.empty(count)
    for first in range(0, count, _SNIPPETS_AT_ONCE):
        snippets = np.arange(first, min(first + _SNIPPETS_AT_ONCE, count))
        # Episode numbers wrap around the snippets, so adding `count` gives another sample.
        episodes = (snippets[:, None] + count * np.arange(samples)).ravel()
        simulation = template.resized(len(episodes))
        simulation.load(seed, episodes)
        first_dwell = np.minimum(recorded["dwell"][snippets, 0], LONGEST_GLANCE)
        agent.first_dwell = first_dwell.repeat(samples)
        driven = roll_out(simulation, agent, (*_STATES, "gaze"))

        kl[snippets] = _dwell_divergence(
            _dwell_counts(recorded["gaze"][snippets].T, first_dwell, 1),
            _dwell_counts(driven["gaze"], first_dwell.repeat(samples), samples),
        )
        nll[snippets] = _state_nll(
            np.stack([recorded[name][snippets, 1:].T for name in _STATES], axis=2),
            np.stack([driven[name][1:].reshape(SNIPPET, -1, samples) for name in _STATES], axis=2),
        )
    kl[recorded["display"][:, 0] == NO_TASK] = np.nan
    return {"KL": kl, "NLL": nll}


def fitted_agents(data: Dataset, horizon: str, job: Job) -> Iterator[LinearDriver]:
    """Fit each of the five methods in turn, under the policy with which its agent then drives.

    With the `FINITE` horizon, every snippet is a drive of its own that ends after 5 s. The
    `STATIONARY` policy has no end, and is fitted to whole drives.
    """
    is_finite = horizon == FINITE
    road = LaneKeepingSettings.checked(PAPER)
    steps, situations, _ = cut_pieces(data, road, SNIPPET if is_finite else None)
    search, _ = search_for(
        steps, situations, road, extensions=False, tick=lambda _: None, finite_horizon=is_finite
    )
    for method in METHODS:
        logs, _ = estimate(method, search, job)
        model = Model(kind_of(method), plain(parameters_of(method, logs, search)))
        if method == "regression":
            yield Regressed(model)
        else:
            yield FiniteHorizonSlqg(model) if is_finite else Slqg(model)


@dataclass
class Experiment:
    """The scores of all methods."""

    scores: pd.DataFrame  # one row per split, method, policy, score and snippet

    @property
    def medians(self) -> pd.DataFrame:
        """Each method's median scores, beside the paper's."""
        ours = self.scores.pivot_table("value", ["score", "policy"], "method", "median")
        labels = pd.MultiIndex.from_product([TABLE_1, ["the paper's Table 1"]])
        theirs = pd.DataFrame(TABLE_1.values(), labels, ours.columns)
        return pd.concat([ours, theirs]).sort_index()

    @property
    def tests(self) -> pd.DataFrame:
        """The signed-rank p of each pair of methods. A snippet in several splits counts once."""
        means = self.scores.pivot_table("value", ["score", "policy", "snippet"], "method")
        columns = {}
        for label, table in means.groupby(level=["score", "policy"]):
            pairs = combinations(table.columns, 2)
            columns[label] = {f"{a} vs {b}": wilcoxon(table[a], table[b]).pvalue for a, b in pairs}
        return pd.DataFrame(columns)


def _score_table(
    agent: LinearDriver, data: Dataset, drives: Ints, samples: int, seed: int
) -> pd.DataFrame:
    """A row for each score and snippet of these drives. Snippets are numbered over all drives."""
    scores = pd.DataFrame(snippet_scores(agent, data.subset(drives), samples, seed))
    per_drive = len(scores) // len(drives)
    scores["snippet"] = (drives[:, None] * per_drive + np.arange(per_drive)).ravel()
    return scores.melt("snippet", var_name="score").dropna()


def run_experiment(
    *,
    drivers: int = 17,
    splits: int = 5,
    samples: int = 100,
    seed: int = 0,
    effort: float = 1.0,
    progress: bool = False,
) -> Experiment:
    """Fit all five methods on half of a simulated study, and score them on the other half.

    Args:
        drivers: The number of simulated drivers.
        splits: How many times the drives are split into halves at random.
        samples: The number of predicted drives for each snippet.
        seed: Decides the drivers, their drives, the splits and the predictions.
        effort: A factor on the number of optimiser steps.
        progress: Show a progress bar.
    """
    job = Job(np.random.default_rng(seed), effort)
    data = simulate_study(varied_drivers(drivers, job.rng), repeats=2, seed=seed)
    horizons, tables = (FINITE, STATIONARY), []
    fits = splits * len(horizons) * len(METHODS)
    with double_precision(), progress_bar("fits", fits, progress) as advance:
        for split in range(splits):
            training, tested = np.sort(job.rng.permutation(len(data.names)).reshape(2, -1))
            for horizon in horizons:
                agents = fitted_agents(data.subset(training), horizon, job)
                for number, agent in enumerate(agents, 1):
                    table = _score_table(agent, data, tested, samples, seed + 1)
                    tables.append(table.assign(split=split, method=number, policy=horizon))
                    advance(1)
    return Experiment(pd.concat(tables, ignore_index=True))
