import numpy as np
import pytest
from scipy import stats

from drivesim.core.clock import CLOCK, step_normals
from drivesim.drivers.following import mixture


@pytest.fixture(scope="module")
def draws():
    clocks = np.zeros(2000, CLOCK)
    clocks["key"] = np.arange(2000)
    return step_normals(clocks, 1, 2000)


def test_draws_are_normal_far_into_the_tails(draws):
    edges = [-np.inf, *np.linspace(-4.4, 4.4, 89), np.inf]
    counts = np.histogram(draws, edges)[0]
    assert stats.chisquare(counts, np.diff(stats.norm.cdf(edges)) * draws.size).pvalue > 0.001


def test_neighbouring_steps_and_keys_are_uncorrelated(draws):
    for table in (draws, draws.T, draws**2 - 1):
        assert abs(np.mean(table[1:] * table[:-1])) < 4 * table.var() / 2000


def test_smooth_draws_keep_the_mixtures_distribution():
    rng, rows = np.random.default_rng(0), 20_000
    means, sds, chances = (
        np.array([-2, 0, 1.0]),
        np.array([0.5, 0.1, 0.3]),
        np.array([0.2, 0.5, 0.3]),
    )
    table = mixture.distribution_table(means, np.log(sds))
    clocks, draws = np.zeros(rows, CLOCK), np.zeros((rows, 2))
    clocks["key"] = rng.integers(2**63, size=rows)
    actions = np.zeros(rows)
    draw = mixture.bind_draws(table, np.tile(chances, (rows, 1)), draws, clocks, actions)
    for step in range(41):
        clocks["step"] = step
        draw()
        if step % 20 == 0:
            test = stats.kstest(actions, lambda x: stats.norm.cdf(x[:, None], means, sds) @ chances)
            assert test.pvalue > 0.001
    assert np.corrcoef(*draws.T)[0, 1] > 0.98
