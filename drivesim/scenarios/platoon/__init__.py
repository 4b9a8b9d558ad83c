"""A platoon of followers, behind a lead or on a ring, at 10 Hz."""

from typing import ClassVar

from drivesim.core.registry import late
from drivesim.scenarios.car_following import CarFollowing
from drivesim.sim.scenario import Scenario, Task


class Platoon(Scenario):
    """Many cars in one lane, each of which is a follower as in car following.

    An episode ends at the first contact between any two cars, or after `duration`.
    """

    name = "platoon"
    summary = "many followers in a line or on a ring"
    builds_on = CarFollowing.name
    rate = CarFollowing.rate
    controls = CarFollowing.controls
    recording = CarFollowing.recording
    roles: ClassVar = {"drivesim/Platoon-v0": "platoon"}
    tasks: ClassVar = {name: Task("drivesim/Platoon-v0", yardstick="wave-damper")}
    default_agents = CarFollowing.default_agents
    demo: ClassVar = {
        "episode": "typical",
        "episodes": 60,
        "cars": 8,
        "lead": "stop-and-go",
        "duration": 15,
    }

    simulation = late(f"{__name__}.simulation:PlatoonSimulation")
    measures = late(f"{__name__}.measures:PlatoonMeasures")
    scorecard = late(f"{__name__}.scorecard:PlatoonScorecard")
