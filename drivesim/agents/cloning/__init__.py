"""Baselines that clone the recorded actions with a neural network."""

from pathlib import Path

from drivesim.agents.cloning.agent import Cloned
from drivesim.agents.registry import Driver

DRIVERS = tuple(
    Driver(
        name,
        f"behaviour cloning with a {shape} network",
        Cloned,
        Path(__file__).with_name(f"{name}.json"),
        fit=f"{__name__}.fit:{fit}",
        extra="fit",
    )
    for name, shape, fit in (
        ("bc-mlp", "feed-forward", "fit_feed_forward"),
        ("bc-rnn", "recurrent", "fit_recurrent"),
    )
)
