"""Lane keeping with glances, at 25 Hz."""

from typing import Any, ClassVar

from drivesim.core.outline import Control, Layout
from drivesim.core.registry import late
from drivesim.sim.presets import FLOORED_REWARD, INSTANT_GAZE
from drivesim.sim.scenario import Scenario, Task

# The discrete levels are in rad/s.
STEERING = Control("steering_rate", (-0.5, -0.2, -0.05, 0.0, 0.05, 0.2, 0.5), part="wheel")

PAPER: dict[str, Any] = INSTANT_GAZE | {"curve_disturbance": 0, "senses": "paper"}
"""The eyes and the road of Schmitt et al."""

FIXED_LANE_NOISE = {
    "H": (0.16 * (1 + 7 / 6), 0.0037 * (1 + 7 / 6)),
    "C": (0.16 * (1 + 23 / 6), 0.0037 * (1 + 23 / 6)),
    "N": None,
}
V1: dict[str, Any] = FLOORED_REWARD | {"sensor_noise": FIXED_LANE_NOISE}
"""The preset of the `-v1` ids: nothing is seen from N, and the reward has a floor."""

V0 = FLOORED_REWARD | PAPER | {"reward": {"lateral_jerk": 0, "departure": 0}}
"""The preset of the `-v0` ids, which are the paper's task."""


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
        "drivesim/LaneKeeping-v2": {},
        "drivesim/LaneKeepingBelief-v2": {"observe": "belief"},
        "drivesim/LaneKeeping-v1": {"preset": V1},
        "drivesim/LaneKeepingBelief-v1": {"preset": V1, "observe": "belief"},
        "drivesim/LaneKeeping-v0": {"preset": V0},
        "drivesim/LaneKeepingBelief-v0": {"preset": V0, "observe": "belief"},
    }
    # A policy without memory needs the belief.
    tasks: ClassVar = {name: Task("drivesim/LaneKeepingBelief-v2", yardstick="timer")}
    default_agents = ("slqg-population",)
    demo: ClassVar = {"episode": "worst", "duration": 10}

    simulation = late(f"{__name__}.simulation:LaneKeepingSimulation")
    measures = late(f"{__name__}.measures:LaneMeasures")
    scorecard = late(f"{__name__}.scorecard:LaneScorecard")
