import numpy as np
import pytest
from scipy import stats

from drivesim.evaluation.scoring import statistics
from drivesim.evaluation.scoring.statistics import Grouping

ANY = (-np.inf, np.inf)
SUMMARIES = [
    (statistics.mean, np.mean),
    (statistics.median, np.median),
    (statistics.interquartile_mean, lambda x, axis=-1: stats.trim_mean(x, 0.25, axis=axis)),
]


@pytest.mark.parametrize(("ours", "theirs"), SUMMARIES)
@pytest.mark.parametrize("count", [1, 2, 7, 201, 3000])
def test_estimates_and_intervals_agree_with_scipy(ours, theirs, count):
    values = np.random.default_rng(count).lognormal(size=count)
    grouping = Grouping.of(np.arange(count + 1), "episodes")
    found = statistics.interval(ours(np.append(values, np.nan), grouping), min(count, 256), ANY)
    assert found.value == pytest.approx(theirs(values))
    if count > 100:
        low, high = stats.bootstrap(
            [values], theirs, n_resamples=1500, method="percentile", rng=0
        ).confidence_interval
        assert found[1:] == pytest.approx((low, high), abs=0.2 * (high - low))
    assert np.isnan(found.low) == (count == 1)


@pytest.mark.parametrize("drivers", [4, 30])
def test_intervals_cover_when_windows_of_a_driver_are_alike(drivers):
    rng, labels = np.random.default_rng(0), np.repeat(np.arange(drivers), 20)
    grouping, covered = Grouping.of(labels, "drivers"), []
    for _ in range(400):
        values = rng.normal(size=drivers)[labels] + rng.normal(0, 0.3, len(labels))
        found = statistics.interval(statistics.mean(values, grouping), drivers, ANY)
        covered.append(found.low < 0 < found.high)
    assert 0.91 < np.mean(covered) < 0.985


@pytest.mark.parametrize("hits", [0, 3, 50])
def test_rates_get_clopper_and_pearsons_interval(hits):
    assert statistics.exact_interval(hits / 50, 50)[1:] == pytest.approx(
        stats.binomtest(hits, 50).proportion_ci()
    )


def test_two_agents_without_collisions_are_not_called_exactly_equal():
    none = np.zeros(100, bool)
    bound = 1 - 0.025 ** (1 / 100)
    assert statistics.rate_difference(
        none, none, Grouping.of(np.arange(100), "episodes")
    ) == pytest.approx((0, -bound, bound))


def test_glances_that_the_end_cuts_off_do_not_shorten_the_distribution():
    rng = np.random.default_rng(0)
    lengths, room = rng.geometric(0.1, 50_000), rng.integers(1, 40, 50_000)
    counts = np.zeros((1, 2, 41), int)
    np.add.at(counts[0], ((lengths >= room).astype(int), np.minimum(lengths, room)), 1)
    lasting = statistics.survival(counts, Grouping.of([0], "episodes"))
    assert lasting[0, :25] == pytest.approx(0.9 ** np.arange(25), abs=0.01)
    assert statistics.survival_quantile(lasting, 0.5)[0] == 7


def test_paired_rates_cover_where_the_agents_often_disagree():
    grouping = Grouping.of(np.arange(1000), "episodes")
    hits = np.random.default_rng(0).random((1500, 2, 1000)) < 0.5
    assert (
        np.mean(
            [(d := statistics.rate_difference(a, b, grouping)).low < 0 < d.high for a, b in hits]
        )
        > 0.94
    )


def test_a_few_large_drivers_count_as_few_trials():
    assert Grouping.of(
        np.repeat(np.arange(40), [100] * 3 + [2] * 37), "drivers"
    ).trials == pytest.approx(374**2 / 30_148)
