"""The built-in scenarios with their pictures, and how a scenario is registered."""

from typing import Literal

import gymnasium

from drivesim.core.registry import late
from drivesim.scenarios.car_following import CarFollowing
from drivesim.scenarios.driving import Driving
from drivesim.scenarios.lane_keeping import LaneKeeping
from drivesim.scenarios.platoon import Platoon
from drivesim.sim.scenario import Scenario, scenarios

type BuiltIn = Literal["lane-keeping", "car-following", "driving", "platoon"]
"""The names of the built-in scenarios, for type checkers."""

_VIEWS_AND_PLOTS = {
    LaneKeeping: (
        "drivesim.scenarios.lane_keeping.view:LaneView",
        "drivesim.scenarios.lane_keeping.figures:LanePlot",
    ),
    CarFollowing: (
        "drivesim.scenarios.car_following.view:FollowingView",
        "drivesim.scenarios.car_following.figures:FollowingPlot",
    ),
    Driving: (
        "drivesim.scenarios.driving.view:DrivingView",
        "drivesim.scenarios.driving.figures:DrivingPlot",
    ),
    Platoon: (
        "drivesim.scenarios.platoon.view:PlatoonView",
        "drivesim.scenarios.platoon.figures:PlatoonPlot",
    ),
}


def register_scenario(scenario: type[Scenario]) -> type[Scenario]:
    """Make a scenario known to every command, and its ids to Gymnasium. Works as a decorator."""
    scenarios()[scenario.name] = scenario
    roles = {env_id: {"role": role} for env_id, role in scenario.roles.items()}
    for env_id, keywords in (dict(scenario.env_ids) | roles).items():
        gymnasium.register(
            env_id,
            entry_point="drivesim.envs.single:SingleEnv",
            vector_entry_point="drivesim.envs.vector:NativeVectorEnv",
            kwargs={"scenario": scenario.name, **keywords},
            # The envs check call order and actions themselves; the wrappers would only cost time.
            order_enforce=False,
            disable_env_checker=True,
        )
    return scenario


def register_built_in_scenarios() -> None:
    """Give each built-in scenario its view and its plot, and register it."""
    for scenario, (view, plot) in _VIEWS_AND_PLOTS.items():
        scenario.view, scenario.plot = late(view), late(plot)
        register_scenario(scenario)
