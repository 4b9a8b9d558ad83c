"""The whole driving task, at 25 Hz."""

from typing import ClassVar

from drivesim.core.outline import Layout
from drivesim.core.registry import late
from drivesim.scenarios.car_following import FIXED_LEAD_NOISE, PEDAL, CarFollowing
from drivesim.scenarios.lane_keeping import STEERING, V1, LaneKeeping
from drivesim.sim.scenario import Scenario, Task

_LANE, _FOLLOWING = LaneKeeping.recording, CarFollowing.recording

V0 = V1 | {"lead_noise": FIXED_LEAD_NOISE, "threat_looming": None, "warning_urgency": 1}
"""The preset of `Driving-v0`: readings with fixed noise, and a reward with a floor."""


class Driving(Scenario):
    """Steer, work the pedals behind a lead, and share one pair of eyes with a display.

    Actions: steering-wheel rate (rad/s), pedal and gaze, in [-1, 1].
    Observations: those of lane keeping, then gap, relative speed, inverse tau, whether the lead
        is seen, the car's acceleration, and how long the gaze has been where it is.
    Rewards: the terms of lane keeping and of car following together.
    Start: in the lane centre, behind the lead as in car following.
    End: terminated at contact with the lead or a barrier; truncated after `duration`.
    """

    name = "driving"
    summary = "steer, follow and glance at once"
    rate = LaneKeeping.rate
    controls = (STEERING, PEDAL)
    recording = Layout(
        tuple(dict.fromkeys((*_LANE.columns[:-2], *_FOLLOWING.columns, *_LANE.columns))),
        marks=_LANE.marks + _FOLLOWING.marks,
    )
    env_ids: ClassVar = {"drivesim/Driving-v1": {}, "drivesim/Driving-v0": {"preset": V0}}
    tasks: ClassVar = {name: Task("drivesim/Driving-v1", {"observe": "belief"}, "timer-driving")}
    default_agents = ("slqg-population+aida-population",)
    demo_note = (
        "This emergency is staged, so its figures are not everyday rates: the lead brakes hard "
        "just after the start of a 3.5 s glance."
    )
    demo: ClassVar = {
        "episode": "typical",
        "lead": "brake",
        "speed": 22,
        "headway": 1.8,
        "deceleration": 5,
        "brake_at": 2.5,
        "glances": 3.5,
        "first_glance": 2,
        "road_look": 60,
        "assist": "fcw",
        "fcw_ttc": 3.0,
        "duration": 10,
    }

    simulation = late(f"{__name__}.simulation:DrivingSimulation")
    measures = late(f"{__name__}.measures:DrivingMeasures")
