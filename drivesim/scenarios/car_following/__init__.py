"""Car following, at 10 Hz."""

from typing import Any, ClassVar

from drivesim.core.outline import Control, Layout
from drivesim.core.registry import late
from drivesim.sim.presets import FLOORED_REWARD, INSTANT_GAZE
from drivesim.sim.scenario import Scenario, Task

# The discrete levels ask for -9, -5, -3, -1.5, -0.5, 0, 0.5, 1.5 and 3 m/s².
PEDAL = Control("pedal", (-1.0, -5 / 9, -3 / 9, -1.5 / 9, -0.5 / 9, 0.0, 0.125, 0.375, 0.75))

FIXED_LEAD_NOISE = {"R": (0, 0), "H": (0.05, 0.5), "C": (0.15, 1.5), "N": None}
V1: dict[str, Any] = FLOORED_REWARD | {"sensor_noise": FIXED_LEAD_NOISE, "threat_looming": None}
V1 |= {"lead_profiles": "drives", "warning_urgency": 1}
"""The preset of `CarFollowing-v1`: readings with fixed noise, and a reward with a floor."""

V0 = V1 | INSTANT_GAZE | {"glances": "agent", "reward": {"jerk": 0}}
"""The preset of `CarFollowing-v0`, which also has the paper's eyes and no price on jerk."""


class CarFollowing(Scenario):
    """Follow a scripted, random or recorded lead car.

    Actions: the pedal in [-1, 1], from -9 m/s² over coasting to 4 m/s². With a `display`, gaze too.
    Observations: gap, relative speed, inverse tau and own speed. With a `display`, also whether
        the lead is seen, the gaze and the task's display.
    Rewards: pay for each step on the road, less costs of headway, closing in and acceleration.
    Start: at the lead's speed, 1.2 to 2.6 s behind it, or as the recorded person started.
    End: terminated at the first contact; truncated after `duration`.
    """

    name = "car-following"
    summary = "work the pedals behind a lead car"
    rate = 10
    controls = (PEDAL,)
    recording = Layout(("gap", "speed", "lead_speed"), marks=(("gap", "lead_speed"),))
    env_ids: ClassVar = {
        "drivesim/CarFollowing-v2": {},
        "drivesim/CarFollowing-v1": {"preset": V1},
        "drivesim/CarFollowing-v0": {"preset": V0},
    }
    roles: ClassVar = {"drivesim/Assistant-v0": "assistant"}
    tasks: ClassVar = {
        name: Task("drivesim/CarFollowing-v2", yardstick="idm"),
        "assistant": Task("drivesim/Assistant-v0", option="--set assist="),
    }
    default_agents = ("aida-population",)
    demo: ClassVar = {
        "agents": ["aida-population", "idm"],
        "episode": "typical",
        "lead": "stop-and-go",
        "duration": 12,
    }

    simulation = late(f"{__name__}.simulation:CarFollowingSimulation")
    measures = late(f"{__name__}.measures:FollowingMeasures")
    scorecard = late(f"{__name__}.scorecard:FollowingScorecard")
