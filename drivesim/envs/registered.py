"""The classes behind the Gymnasium ids."""

from typing import Any

from drivesim.envs.adapter import RENDER_MODES
from drivesim.envs.car_following.simulation import CarFollowing
from drivesim.envs.lane_keeping.simulation import LaneKeeping
from drivesim.envs.simulation import Simulation
from drivesim.envs.single import SingleEnv
from drivesim.envs.vector import NativeVectorEnv

SIMULATIONS: dict[str, type[Simulation]] = {
    simulation.settings_type.scenario: simulation for simulation in (LaneKeeping, CarFollowing)
}


def _metadata(simulation: type[Simulation]) -> dict[str, Any]:
    return {"render_modes": RENDER_MODES, "render_fps": simulation.settings_type.rate}


class LaneKeepingEnv(SingleEnv):
    """Keep a car in its lane at 25 Hz while a task on a display competes for the eyes.

    Actions: steering-wheel rate (rad/s) and gaze (above 0 the display, else the road), in [-1, 1].
    Observations: noisy readings of offset and heading, whether the road is seen, wheel angle,
        speed, gaze, the task's display, and the curvature over the next 2 s.
    Rewards: pay for each step on the road and each step on the task, less quadratic costs of
        driving and a cost per gaze switch. `info` has the terms.
    Start: in the lane centre, aligned with the road, eyes on it.
    End: terminated when the body touches a barrier; truncated after `duration`.
    Arguments: see `LaneKeepingSettings` and docs/lane-keeping.md.
    """

    simulation_type = LaneKeeping
    metadata = _metadata(LaneKeeping)


class CarFollowingEnv(SingleEnv):
    """Follow a scripted, random or recorded lead car at 10 Hz.

    Actions: the pedal in [-1, 1], from -9 m/s² over coasting to 4 m/s². With a `display`, gaze too.
    Observations: gap, relative speed, inverse tau and own speed. With a `display`, also whether
        the lead is seen, the gaze and the task's display.
    Rewards: pay for each step on the road, less costs of headway, closing in and acceleration.
    Start: at the lead's speed, 1.2 to 2.6 s behind it, or as the recorded person started.
    End: terminated at the first contact; truncated after `duration`.
    Arguments: see `CarFollowingSettings` and docs/car-following.md.
    """

    simulation_type = CarFollowing
    metadata = _metadata(CarFollowing)


class LaneKeepingVectorEnv(NativeVectorEnv):
    simulation_type = LaneKeeping
    metadata = _metadata(LaneKeeping)


class CarFollowingVectorEnv(NativeVectorEnv):
    simulation_type = CarFollowing
    metadata = _metadata(CarFollowing)
