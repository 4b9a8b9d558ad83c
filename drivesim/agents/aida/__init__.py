"""AIDA, the active-inference driver of Wei, Garcia et al. (2023)."""

from pathlib import Path

from drivesim.agents.aida.agent import Aida
from drivesim.agents.registry import Driver

_HERE = Path(__file__).parent

DRIVERS = (
    Driver(
        "aida",
        "human model: active inference, tuned in closed loop",
        Aida,
        _HERE / "aida.json",
        fit=f"{__name__}.fit.tuning:fit",
        extra="fit",
    ),
    Driver(
        "aida-population",
        "the same, with a different headway, delay and braking limit in each episode",
        Aida,
        _HERE / "aida.json",
        # The mean style of 100-Car's drivers, and their mean peak where hard braking was needed.
        {"spread": 1.0, "preferred_headway": 1.3, "braking_limit": 7.4},
    ),
    Driver(
        "aida-map",
        "active inference, by the paper's estimator alone",
        Aida,
        _HERE / "aida-map.json",
        fit=f"{__name__}.fit.estimate:fit",
        extra="fit",
    ),
)
