"""The baseline for learners: a hand-written controller whose eyes follow a fixed timer."""

from pathlib import Path

from drivesim.agents.registry import Driver
from drivesim.agents.timer.agent import DrivingTimer, Timer

DRIVERS = (
    Driver(
        "timer",
        "PD steering and a fixed glance timer, tuned for the default reward",
        Timer,
        Path(__file__).with_name("timer.json"),
    ),
    Driver(
        "timer-driving",
        "the same with a rule for the pedal",
        DrivingTimer,
        Path(__file__).with_name("timer-driving.json"),
    ),
)
