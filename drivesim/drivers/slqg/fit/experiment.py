"""The experiment of Schmitt et al. (2017), on simulated drivers: its data is private."""

from dataclasses import dataclass, replace
from itertools import combinations, product
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import wilcoxon

from drivesim.core.compiled import Array
from drivesim.core.gaze import NO_TASK, ROAD
from drivesim.core.progress import progress_bar
from drivesim.data.models import Model, read_model
from drivesim.data.recordings.dataset import Dataset
from drivesim.drivers.loading import load_agent
from drivesim.drivers.slqg import METHODS, PAPERS, policy
from drivesim.drivers.slqg.agent import Slqg, switch_table
from drivesim.drivers.slqg.fit.methods import estimate, kind_of, parameters_of, search_for
from drivesim.drivers.slqg.fit.pieces import cut_pieces, steps_off_road
from drivesim.drivers.slqg.fit.search import double_precision
from drivesim.drivers.slqg.glances import LONGEST_GLANCE
from drivesim.drivers.slqg.linear import LinearDriver, Tables
from drivesim.drivers.slqg.steering import RATE
from drivesim.evaluation.episodes.rollout import roll_out
from drivesim.fitting.job import Job, plain
from drivesim.scenarios.lane_keeping import PAPER, LaneKeeping
from drivesim.scenarios.lane_keeping.settings import LaneKeepingSettings
from drivesim.scenarios.lane_keeping.simulation import LaneKeepingSimulation

TABLE_1 = {"KL": (0.64, 0.55, 0.28, 0.27, 0.25), "NLL": (-7.00, -8.58, -8.52, -8.56, -8.58)}
SPEEDS, DISPLAYS = (80 / 3.6, 90 / 3.6, 110 / 3.6), (None, "H", "C", "N")
_SNIPPET = 5 * RATE
_STATES = ("offset", "heading", "wheel_angle")


def simulate_study(drivers: list[Model], repeats: int, seed: int, **settings: Any) -> Dataset:
    """Each driver drives every speed and display `repeats` times on the motorway."""
    drives: list[Array] = []
    names = LaneKeeping.recording.columns
    for model, speed, display in product(drivers, SPEEDS, DISPLAYS):
        agent = load_agent(model)
        scene = LaneKeepingSettings.checked(
            {**PAPER, "speed": speed, "display": display, "shoulder": 100, **settings}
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
    """The paper's driver with every reward weight and sensor noise varied by about a quarter."""
    shipped = read_model(PAPERS)

    def varied(value: Any) -> Any:
        return value and plain(np.array(value) * rng.lognormal(0, 0.25, np.shape(value)))

    def draw() -> dict[str, Any]:
        noise = {
            target: varied(pair) for target, pair in shipped.parameters["sensor_noise"].items()
        }
        return {name: varied(shipped.parameters[name]) for name in policy.Rewards._fields[:6]} | {
            "sensor_noise": noise
        }

    return [replace(shipped, parameters=draw()) for _ in range(count)]


class _Finite(Slqg):
    """Plans only to the end of the episode, as in the paper's predictions."""

    def plan(self) -> Tables:
        wheel, odds = policy.finite_policy(
            self.rewards, self.conditions, self.situation, self.settings.steps
        )
        switches = switch_table(odds.swapaxes(0, 1))[None, ..., None, :]
        return Tables(self.gains(wheel)[None, :, :, 0, 0], switches, 1)


def _dwell_shares(away: Array, first: Array, snippet: Array, count: int) -> Array:
    """`[snippets, d]`: how many steps were spent at each d."""
    dwell, cells = first.copy(), []
    for now in away[1:]:
        dwell = (dwell + 1) * now
        cells.append(snippet * (LONGEST_GLANCE + 1) + np.minimum(dwell, LONGEST_GLANCE))
    return np.bincount(np.concatenate(cells), minlength=count * (LONGEST_GLANCE + 1)).reshape(
        count, -1
    )


def snippet_scores(agent: LinearDriver, data: Dataset, samples: int, seed: int) -> dict[str, Array]:
    """Eq. 34 and 35 for every 5 s snippet. KL is NaN for snippets without a task."""
    assert agent.model is not None
    car = {key: agent.model.parameters[key] for key in ("steering_gain", "disturbance")}
    data = replace(data, columns=data.columns | {"dwell": steps_off_road(data)[0]})
    scene = agent.adapt(
        LaneKeepingSettings.checked({**PAPER, "data": data, "duration": 5, "shoulder": 100, **car})
    )
    assert scene.windows is not None
    seen, count = scene.windows.columns, len(scene.windows.starts)
    template, scores = (
        LaneKeepingSimulation(scene, 1),
        {"KL": np.empty(count), "NLL": np.empty(count)},
    )
    for chunk in np.array_split(np.arange(count), -(-count // 20)):
        local = np.repeat(np.arange(len(chunk)), samples)
        simulation = template.resized(len(local))
        simulation.load(seed, chunk[local] + count * np.tile(np.arange(samples), len(chunk)))
        agent.first_dwell = start = seen["dwell"][chunk, 0][local].clip(max=LONGEST_GLANCE)
        steps = roll_out(simulation, agent, (*_STATES, "gaze"))

        observed = (
            _dwell_shares(
                seen["gaze"][chunk].T != ROAD,
                seen["dwell"][chunk, 0],
                np.arange(len(chunk)),
                len(chunk),
            )
            / _SNIPPET
        )
        # Half a step at every d keeps the divergence finite where no sample got that far.
        predicted = _dwell_shares(steps["gaze"] != ROAD, start, local, len(chunk)) + 0.5
        ratio = np.maximum(observed, 1e-300) * predicted.sum(1, keepdims=True) / predicted
        scores["KL"][chunk] = (observed * np.log(ratio)).sum(1)

        states = np.stack(
            [steps[name][1:].reshape(_SNIPPET, len(chunk), samples) for name in _STATES], axis=2
        )
        mean = states.mean(-1, keepdims=True)
        covariance = (states - mean) @ (states - mean).mT / (samples - 1)
        error = np.stack([seen[name][chunk, 1:].T for name in _STATES], axis=2)[..., None] - mean
        distance = (error.mT @ np.linalg.solve(covariance, error))[..., 0, 0]
        scores["NLL"][chunk] = (distance + np.linalg.slogdet(2 * np.pi * covariance)[1]).mean(0) / 2
    scores["KL"][seen["display"][:, 0] == NO_TASK] = np.nan
    return scores


@dataclass
class Experiment:
    """The scores of all methods."""

    scores: pd.DataFrame  # one row per split, method, policy, score and snippet

    @property
    def medians(self) -> pd.DataFrame:
        """Each method's median scores, beside the paper's."""
        ours = self.scores.pivot_table("value", ["score", "policy"], "method", "median")
        theirs = pd.DataFrame(
            TABLE_1.values(),
            pd.MultiIndex.from_product([TABLE_1, ["the paper's Table 1"]]),
            ours.columns,
        )
        return pd.concat([ours, theirs]).sort_index()

    @property
    def tests(self) -> pd.DataFrame:
        """Signed-rank p by pair of methods. A snippet that several splits test counts once."""
        means = self.scores.pivot_table("value", ["score", "policy", "snippet"], "method")
        return pd.DataFrame(
            {
                key: {
                    f"{a} vs {b}": wilcoxon(table[a], table[b]).pvalue
                    for a, b in combinations(table, 2)
                }
                for key, table in means.groupby(level=["score", "policy"])
            }
        )


def run_experiment(
    *,
    drivers: int = 17,
    splits: int = 5,
    samples: int = 100,
    seed: int = 0,
    effort: float = 1.0,
    progress: bool = False,
) -> Experiment:
    """Fit all five methods on half of a simulated study, and score them on the other half."""
    job = Job(np.random.default_rng(seed), effort)
    data = simulate_study(varied_drivers(drivers, job.rng), repeats=2, seed=seed)
    rows = []
    with double_precision(), progress_bar("fits", splits * len(METHODS), progress) as advance:
        for split in range(splits):
            training, tested = np.sort(job.rng.permutation(len(data.names)).reshape(2, -1))
            road = LaneKeepingSettings.checked(PAPER)
            steps, situations, _ = cut_pieces(data.subset(training), road)
            search = search_for(steps, situations, road, later_terms=False, tick=lambda _: None)[0]
            for number, method in enumerate(METHODS, 1):
                parameters = plain(parameters_of(method, estimate(method, search, job)[0], search))
                model = Model(kind_of(method), parameters)
                stationary: Any = load_agent(model)
                finite = stationary if method == "regression" else _Finite(model)
                for horizon, agent in (("finite horizon", finite), ("stationary", stationary)):
                    for score, values in snippet_scores(
                        agent, data.subset(tested), samples, seed + 1
                    ).items():
                        each = len(values) // len(tested)
                        snippets = (tested[:, None] * each + np.arange(each)).ravel()
                        labels = {
                            "split": split,
                            "method": number,
                            "policy": horizon,
                            "score": score,
                        }
                        rows.append(
                            pd.DataFrame({**labels, "snippet": snippets, "value": values}).dropna()
                        )
                advance(1)
    return Experiment(pd.concat(rows, ignore_index=True))
