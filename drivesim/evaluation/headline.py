"""Which metrics a result leads with, and which heading each of the others stands under."""

from collections import Counter
from collections.abc import Collection, Sequence

from drivesim.evaluation.scoring.metrics import all_metrics, in_table_order
from drivesim.sim.metric import Group, Metric, Rank
from drivesim.sim.scenario import scenario_named

MOST_HEADLINES = 8


def metric_named(name: str) -> Metric:
    """A metric's declaration. A stored run may have one that is no longer declared."""
    meaning = "The release of drivesim that wrote this run defines this metric."
    return all_metrics().get(name) or Metric(name, "", "derived", meaning=meaning, rank=Rank.DETAIL)


def in_order(names: Collection[str], *, learner: bool = False) -> list[str]:
    """Metrics in the order of the tables, with those that are no longer declared at the end."""
    declared = in_table_order(names, learner=learner)
    return declared + sorted(set(names).difference(declared))


def by_heading(names: Collection[str]) -> dict[str, list[str]]:
    """The metrics under each heading. Headings of a user's own follow the built-in ones."""
    groups: dict[str, list[str]] = {group: [] for group in Group}
    for name in in_order(names):
        groups.setdefault(metric_named(name).group, []).append(name)
    return {str(group): members for group, members in groups.items() if members}


def leading(
    present: Collection[str], scenario: str, *, learner: bool = False, most: int = MOST_HEADLINES
) -> list[str]:
    """The few metrics that a result leads with, the most important first.

    Metrics are chosen by their rank. Within a rank, the scenario's own `headline` comes first, and
    then the headings take turns, so that no heading crowds out the others.

    Args:
        present: The metrics that the result has.
        scenario: The name of what was driven.
        learner: Whether a learner drives, which is judged by its reward above all.
        most: How many metrics to choose at most.
    """
    preferred = scenario_named(scenario).measures.headline
    turns = Counter[tuple[str, Rank]]()
    claims: dict[str, tuple[int, bool, int]] = {}
    for heading, names in by_heading(present).items():
        for name in names:
            rank = metric_named(name).rank
            if learner and heading == Group.REWARD:
                claims[name] = (0, False, 0)
            elif rank != Rank.DETAIL:
                claims[name] = (rank, name not in preferred, turns[heading, rank])
                turns[heading, rank] += 1
    chosen = set(sorted(claims, key=claims.__getitem__)[:most])
    # Rows of one rank are shown in the order of their headings, which keeps related rows together.
    shown = [name for name in claims if name in chosen]
    return sorted(shown, key=lambda name: claims[name][0]) or in_order(present)[:most]


def others(present: Collection[str], shown: Sequence[str]) -> dict[str, list[str]]:
    """The metrics that are not `shown` at the top, by heading."""
    return by_heading(set(present).difference(shown))
