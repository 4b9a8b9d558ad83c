"""The learner of `Assistant-v0`, which warns a modelled driver, brakes, or locks the display."""

from collections.abc import Callable
from typing import Any, Literal, cast

import numpy as np

from drivesim.core.checked import Checked, setting
from drivesim.core.compiled import record_type, step_kernel
from drivesim.core.errors import DrivesimError
from drivesim.core.longitudinal import needed_braking
from drivesim.core.types import Floats, Ints, Records
from drivesim.envs import role
from drivesim.scenarios.car_following import assistance, learned
from drivesim.scenarios.car_following.simulation import CarFollowingSimulation
from drivesim.sim.assistance import flaws, monitoring, systems
from drivesim.sim.own_reward import OwnReward
from drivesim.sim.presets import on_top_of
from drivesim.sim.settings import Settings
from drivesim.sim.simulation import Simulation
from drivesim.sim.spaces import ActionForm
from drivesim.sim.values import weight

THREAT = 3.0
"""An alarm is false unless the car needs at least this braking (m/s²) to miss the lead."""

ABSORBED = {
    "display": "N",
    "glances": [0.7, 1, 1, 1.5, 1.5, 2, 2, 3, 4, 6],
    "first_glance": "conflict",
}
"""A driver absorbed in a task, who looks away as a conflict begins. The durations are assumed."""

_LEADS = {"lead": ["conflict", "traffic"], "duration": 20}


class AssistantReward(Checked):
    """The weights of the reward's terms."""

    task: float = weight(0.1, "pay for a second of the driver's work on the task")
    false_alarm: float = weight(1.0, "cost of starting a false alarm, and of each second of it")
    injury: float = weight(1000.0, "cost of an injury; a crash costs this times its risk")


class Options(role.RoleOptions):
    """The keywords of `Assistant-v0` besides those of car following."""

    actions: Literal["discrete", "box"] = setting(
        "discrete", "the kind of action space", "discrete or box"
    )
    reward: AssistantReward | str | Callable[..., Any] = setting(
        AssistantReward(), "the reward", "weights by term, a function, or file.py:name"
    )


class Outcome(role.Outcome):
    """The true state of the car, in SI units, and the terms of the reward."""

    gap: float
    speed: float
    lead_speed: float
    gaze: int
    is_threatened: bool  # Whether an alarm in the next step would be true.
    alarms: int  # Warnings and interventions so far.
    task_time: float  # Seconds of work so far.
    injury_risk: float
    reward_task: float
    reward_false_alarm: float
    reward_injury: float


@step_kernel
def _look(
    envs: Ints,
    observations: Floats,
    outcomes: Records,
    cars: Records,
    clocks: Records,
    sensors: Records,
    thresholds: Records,
    past: Floats,
) -> None:
    """Read the sensors ahead of the step, in which the car's assistance finds the same values."""
    for env in envs:
        car, clock, outcome = cars[env], clocks[env], outcomes[env]
        if clock.step == 0:
            observations[env] = 0
        limits = thresholds[clock.variant]
        monitoring.read_tracker(sensors[env], car, clock, limits, past[env])
        assistance.read_radar(sensors[env], car, clock, limits, past[env])
        learned.observe(observations[env], sensors[env])
        outcome.gap, outcome.speed, outcome.lead_speed = car.gap, car.speed, car.lead_speed
        outcome.gaze = car.gaze
        needed = needed_braking(car.gap, car.speed, car.lead_speed, car.lead_acceleration)
        outcome.is_threatened = needed >= THREAT


@step_kernel
def _pay(envs: Ints, outcomes: Records, cars: Records, weights: tuple[float, ...]) -> None:
    task, false_alarm, injury = weights
    for env in envs:
        car, outcome = cars[env], outcomes[env]
        alarms, task_time = car.warnings + car.interventions, car.task_steps / learned.RATE
        goes_on = (car.warning & systems.COLLISION_WARNING) > 0 or car.intervening > 0
        nuisance = (alarms - outcome.alarms + goes_on / learned.RATE) * (not outcome.is_threatened)
        outcome.reward_task = task * (task_time - outcome.task_time)
        outcome.reward_false_alarm = 0.0 - false_alarm * nuisance
        outcome.reward_injury = 0.0 - injury * outcome.injury_risk
        outcome.reward = outcome.reward_task + outcome.reward_false_alarm + outcome.reward_injury
        outcome.alarms, outcome.task_time = alarms, task_time


class AssistantRole(role.Role):
    """The learner sees the radar and the gaze tracker, and is paid for safety without nuisance."""

    options_type = Options
    outcome = Outcome
    settings_read = ("mass", "lead_mass", "injury_curves")
    columns = learned.COLUMNS
    scene: CarFollowingSimulation

    def __init__(
        self, kind: type[Simulation], settings: Settings, options: Options, size: int
    ) -> None:
        self.action_form = ActionForm(options.actions, learned.CONTROLS, with_gaze=False)
        super().__init__(kind, settings, options, size)
        assert self.scene.assistance is not None
        self._thresholds = self.scene.assistance.thresholds
        self._assistant = cast(learned.Assistant, self.scene.assistance.own_systems[0])
        self.observations = self._assistant.observations
        self._sensors = np.zeros(size, record_type(assistance.Sensors))
        longest_delay = max(variant.sensor_delay_steps for variant in settings.variants)
        self._past = flaws.blank_past(size, longest_delay)
        weights, self._own_reward = options.reward, None
        if not isinstance(weights, AssistantReward):
            weights, self._own_reward = AssistantReward(), OwnReward(weights)
        self._weights = weights.task, weights.false_alarm, weights.injury

    @classmethod
    def scene_keywords(cls, given: dict[str, Any]) -> dict[str, Any]:
        if refused := given.keys() & {"assist", "reward_floor", "own_reward"}:
            raise DrivesimError(
                f"Assistant-v0 takes no {min(refused)}: the learner is the assistance, and it has "
                "a reward of its own"
            )
        preset = ABSORBED | (_LEADS if given.get("data") is None else {})
        preset = on_top_of(preset, given.get("preset", {}))
        return given | {"preset": preset, "assist": systems.learner}

    def act(self, actions: Floats, controls: Floats) -> None:
        self._assistant.actions = actions

    def pay(self, envs: Ints, ended: Ints) -> None:
        if len(ended) and (collided := self.cars["collided"]).any():
            self.cars["injury_risk"] = self.scene.severity(collided)["injury_risk"]
        _pay(envs, self.cars, self.scene.cars, self._weights)
        if self._own_reward:
            self._own_reward.pay(self.cars, self.info(), np.isin(np.arange(self.size), envs))

    def look(self, envs: Ints) -> None:
        state = self.cars, self.scene.cars, self.scene.clocks
        _look(envs, self.observations, *state, self._sensors, self._thresholds, self._past)
