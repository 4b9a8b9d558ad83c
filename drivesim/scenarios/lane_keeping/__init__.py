"""Lane keeping with glances, at 25 Hz."""

from typing import Any, ClassVar

from drivesim.core.outline import Control, Layout
from drivesim.core.registry import late
from drivesim.sim.presets import INSTANT_GAZE
from drivesim.sim.scenario import Scenario

STEERING = Control(
    "steering_rate", (-0.5, -0.2, -0.05, 0.0, 0.05, 0.2, 0.5), 0.15, "wheel"
)  # rad/s
PAPER: dict[str, Any] = INSTANT_GAZE | {"curve_disturbance": 0, "senses": "paper"}
FIRST_REWARD = {"lateral_jerk": 0, "departure": 0}
"""The weights that the `-v0` ids have, unless others are set."""


class LaneKeeping(Scenario):
    """Keep a car in its lane while a task on a display competes for the eyes.

    Actions: steering-wheel rate (rad/s) and gaze (above 0 the display, else the road), in [-1, 1].
    Observations: noisy readings of offset and heading, whether the road is seen, wheel angle,
        speed, gaze, the task's display, and the curvature over the next 2 s.
    Rewards: pay for each step on the road and each step on the task, less quadratic costs of
        driving and a cost per gaze switch. `info` has the terms.
    Start: in the lane centre, aligned with the road, eyes on it.
    End: terminated when the body touches a barrier; truncated after `duration`.
    """

    name = "lane-keeping"
    summary = "steer, and share the eyes between the road and a display"
    rate = 25
    controls = (STEERING,)
    recording = Layout(
        ("offset", "heading", "wheel_angle", "speed", "curvature", "gaze", "display"),
        marks=(("offset", "heading", "wheel_angle"),),
    )
    env_ids: ClassVar = {
        "drivesim/LaneKeeping-v1": {},
        "drivesim/LaneKeepingBelief-v1": {"observe": "belief"},
        "drivesim/LaneKeeping-v0": PAPER | {"base_reward": FIRST_REWARD},
        "drivesim/LaneKeepingBelief-v0": PAPER | {"base_reward": FIRST_REWARD, "observe": "belief"},
    }
    training_id = "drivesim/LaneKeepingBelief-v1"  # a policy without memory needs the belief
    demo: ClassVar = {"agents": ["slqg"], "episode": "worst", "duration": 10}

    simulation = late(f"{__name__}.simulation:LaneKeepingSimulation")
    measures = late(f"{__name__}.measures:LaneMeasures")
    scorecard = late(f"{__name__}.scorecard:LaneScorecard")
