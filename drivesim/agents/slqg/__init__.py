"""The SLQG driver of Schmitt et al. (2017), and the optimal controllers of the same form."""

from pathlib import Path

from drivesim.agents.registry import Driver
from drivesim.agents.slqg.agent import Slqg
from drivesim.agents.slqg.optimal import EyesOnRoad, Optimal
from drivesim.agents.slqg.regressed import Regressed

__all__ = ["DRIVERS", "METHODS", "PAPERS", "SHIPPED", "Regressed"]

SHIPPED = Path(__file__).with_name("slqg.json")
PAPERS = Path(__file__).with_name("slqg-2017.json")
METHODS = ("regression", "guessed-sensors", "fixed-policy", "steering", "joint")
"""The estimation methods, in the order of the paper's numbers."""

DRIVERS = (
    Driver(
        "slqg",
        "human model: Kalman belief, soft-optimal steering and glances",
        Slqg,
        SHIPPED,
        fit=f"{__name__}.fit.methods:fit",
        methods=METHODS,
        extra="fit",
    ),
    Driver(
        "slqg-population",
        "the same, with a different driver in each episode",
        Slqg,
        SHIPPED,
        {"spread": 1.0},
    ),
    Driver(
        "slqg-2017",
        "the paper's driver, without the later terms of the reward",
        Slqg,
        PAPERS,
        fit=f"{__name__}.fit.methods:fit_paper",
        methods=METHODS,
        extra="fit",
    ),
    Driver("lqg-optimal", "Kalman filter, LQR and the best periodic glances", Optimal, score=1),
    Driver("lqg-road", "the same controller with its eyes always on the road", EyesOnRoad, score=0),
)
