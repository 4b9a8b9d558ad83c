"""Every metric's interval covers its true value, in runs as small as a laboratory study."""

import numpy as np
import pytest
from scipy.stats import binom

import drivesim
from drivesim.evaluation.episodes.rollout import roll_out
from drivesim.evaluation.scoring.outcome import measure_batch
from drivesim.evaluation.scoring.scores import Scores
from drivesim.evaluation.scoring.statistics import Grouping, Groups


def population(scenario, agent, episodes, **settings):
    """The measures of many episodes, each one's glances, and how to score a choice of them."""
    result = drivesim.evaluate(scenario, agent, episodes=episodes, **settings)
    batch = result.records[agent].participant.batch(0, range(episodes))
    simulation = batch.start()
    with batch.driver() as driver:
        steps = roll_out(simulation, driver, simulation.measured_fields)
    glances = measure_batch(
        simulation, steps, Groups(np.arange(episodes), episodes, np.ones(episodes)), {}
    ).glances

    def estimates(rows):
        columns = {name: column[rows] for name, column in result.columns[agent].items()}
        counts = glances and glances.by_group[rows]
        grouping = Grouping.of(np.arange(len(rows)), "episodes")
        return Scores(columns, counts, grouping, result.rate, "task_time" in settings).estimates()

    return {name: x["value"] for name, x in result.report["agents"][agent].items()}, estimates


def coverage(truth, estimates, episodes, size, runs):
    """By metric, whether each run that shows an interval covers the population's value."""
    rng, covered = np.random.default_rng(0), {}
    for _ in range(runs):
        for name, (_, low, high) in estimates(rng.integers(episodes, size=size)).items():
            if np.isfinite(low):
                covered.setdefault(name, []).append(low - 1e-9 <= truth[name] <= high + 1e-9)
    return covered


@pytest.mark.parametrize(
    ("scenario", "agent", "settings"),
    [
        ("lane-keeping", "slqg", {}),
        (
            "car-following",
            "idm",
            {"lead": "conflict", "display": "N", "glances": "slqg", "assist": "fcw"},
        ),
        ("driving", "slqg-population+r157", {"lead": "conflict", "duration": 12}),
    ],
)
def test_intervals_cover_nine_times_in_ten(scenario, agent, settings):
    truth, estimates = population(scenario, agent, 1000, **settings)
    for size, runs in ((24, 100), (100, 40)):
        covered = coverage(truth, estimates, 1000, size, runs)
        assert len(covered) > 10
        # Only a shortfall beyond the chance of so few runs is a failure.
        poor = {
            name: np.mean(hits)
            for name, hits in covered.items()
            if binom.cdf(sum(hits), len(hits), 0.9) < 0.05
        }
        assert not poor, size
