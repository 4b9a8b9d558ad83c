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
        # The median headway of 100-Car's drivers above 12 m/s, and the mean plateau of braking.
        {"spread": 1.0, "preferred_headway": 1.2, "braking_limit": 6.7},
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
