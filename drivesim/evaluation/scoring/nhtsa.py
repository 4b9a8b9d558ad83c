"""NHTSA's rule: a task passes if 21 of a panel of 24 drivers meet each of three criteria."""

import math
from collections.abc import Mapping

import numpy as np
from scipy.special import bdtrc

from drivesim.core.types import Flags
from drivesim.evaluation.scoring.statistics import Estimate, Grouping

PANEL = 24  # drivers
NEEDED = 21  # of whom so many must meet each criterion

CRITERIA = {"long": "long glances", "mean": "mean glance", "total": "total time"}
"""What the criteria are called in the names of measures and metrics, and in sentences."""


def _chance_of_passing_all(meets: Flags, grouping: Grouping) -> float:
    """The chance that one panel passes on all criteria, from `meets[criterion, episode]`.

    The same drivers tend to fail several criteria, so the three chances cannot be multiplied.
    """
    size = PANEL - NEEDED + 1
    patterns = np.zeros((2, 2, 2))  # The share of drivers by which of the criteria they fail.
    np.add.at(patterns, tuple((~meets).astype(int)), grouping.weights / grouping.weights.sum())
    passing = np.zeros((size, size, size))  # The chances by the count of failures so far.
    passing[0, 0, 0] = 1
    for _ in range(PANEL):
        before, passing = passing, np.zeros_like(passing)
        for (i, j, k), share in np.ndenumerate(patterns):
            passing[i:, j:, k:] += share * before[: size - i, : size - j, : size - k]
    return float(passing.sum())


def panel_chances(rates: Mapping[str, Flags], grouping: Grouping) -> dict[str, Estimate]:
    """The chance that a panel of these drivers passes on each criterion, and on all of them."""
    meets = np.array([rates[f"nhtsa_{name}_rate"] for name in CRITERIA])
    shares = np.array([grouping.share(flags) for flags in meets])
    chances = bdtrc(NEEDED - 1, PANEL, shares)
    found = {
        f"nhtsa_{name}_pass": Estimate(*own.tolist())
        for name, own in zip(CRITERIA, chances, strict=True)
    }
    # At worst no panel fails on two criteria, and at best all fail on the hardest one.
    low, high = max(1 - (1 - chances[:, 1]).sum(), 0), chances[:, 2].min()
    value = min(max(_chance_of_passing_all(meets, grouping), low), high)
    return found | {"nhtsa_pass": Estimate(float(value), float(low), float(high))}


def verdict_on_model(agent: str, estimates: Mapping[str, Estimate]) -> str:
    """One sentence on whether the task passes with these simulated drivers."""
    chance = estimates["nhtsa_pass"].value
    verdict = "passes" if chance >= 0.5 else "fails"
    hardest = min(CRITERIA, key=lambda name: estimates[f"nhtsa_{name}_pass"].value)
    reason = "" if chance >= 0.5 else f", mainly because of the criterion on {CRITERIA[hardest]}"
    return (
        f"The task {verdict} NHTSA's rule with {agent}: {chance:.0%} of panels of {PANEL} would "
        f"pass all three criteria{reason}. A simulation is no certification."
    )


def verdict_on_people(meets: Mapping[str, Flags]) -> str:
    """One sentence on whether the task passes, from whether each driver meets each criterion."""
    drivers = len(meets["long"])
    needed = math.ceil(drivers * NEEDED / PANEL)
    counts = {label: int(meets[name].sum()) for name, label in CRITERIA.items()}
    verdict = "passes" if min(counts.values()) >= needed else "fails"
    details = ", ".join(
        f"{label} {count} ({'met' if count >= needed else 'not met'})"
        for label, count in counts.items()
    )
    return (
        f"The task {verdict} NHTSA's rule, with each episode that has a task taken as one task. "
        f"{needed} of {drivers} drivers must meet each criterion: {details}. This is no "
        "certification."
    )
