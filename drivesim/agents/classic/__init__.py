"""The classic car-following models."""

from pathlib import Path

from drivesim.agents.classic.agent import Idm
from drivesim.agents.registry import Driver

DRIVERS = (
    Driver(
        "idm",
        "the Intelligent Driver Model, calibrated in closed loop",
        Idm,
        Path(__file__).with_name("idm.json"),
        fit=f"{__name__}.fit:fit",
    ),
)
