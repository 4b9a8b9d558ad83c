"""Assistance that has been learned: what it sees, and what its actions do."""

from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces

from drivesim.core.compiled import formula, record_type, step_kernel
from drivesim.core.errors import DrivesimError
from drivesim.core.gaze import ROAD
from drivesim.core.longitudinal import needed_braking
from drivesim.core.outline import Control
from drivesim.core.registry import provided
from drivesim.core.types import Floats, Records
from drivesim.scenarios.car_following.assistance import Sensors
from drivesim.sim.assistance import systems
from drivesim.sim.assistance.systems import COLLISION_WARNING, DISPLAY_LOCKED, Command
from drivesim.sim.controller import Controller
from drivesim.sim.scaler import MARK, Scaler
from drivesim.sim.spaces import ActionForm, Column

RATE = 10  # Decisions per second.

CONTROLS = (Control("warn", (-1, 1)), Control("brake", (-1, 0.4, 0.9)), Control("lock", (-1, 1)))
"""Each acts above 0. `brake` is then the share of the car's full braking."""

_MOST_BRAKING = 20.0  # m/s²
_MOST_CLOSING = 10.0  # 1/s

COLUMNS = (
    Column("gap", "m", -1e8, 1e8, 30, 25),
    Column("relative_speed", "m/s", -5000, 5000, 0, 3),
    Column("speed", "m/s", 0, 5000, 15, 10),
    Column("acceleration", "m/s²", -20, 20, 0, 2),
    Column("lead_acceleration", "m/s²", -5000, 5000, 0, 2),
    Column("inverse_ttc", "1/s", 0, _MOST_CLOSING, 0, 0.25),
    Column("needed_braking", "m/s²", 0, _MOST_BRAKING, 0, 2),
    Column("glance_time", "s", 0, 1e5, 0, 1),
    Column("warning", "flag", 0, 1, 0, 1),
    Column("braking", "share", 0, 1, 0, 1),
    Column("locking", "flag", 0, 1, 0, 1),
)
_GLANCE_TIME, _WARNING, _BRAKING, _LOCKING = range(7, 11)


@formula
def observe(seen: Floats, sensors: Sensors) -> None:
    """Bring one row's observation up to date. It holds the glance's time and the last action."""
    gap, speed = sensors.gap, sensors.speed
    seen[0], seen[1], seen[2] = gap, sensors.relative_speed, speed
    seen[3], seen[4] = sensors.acceleration, sensors.lead_acceleration
    seen[5] = 1 / max(sensors.time_to_collision, 1 / _MOST_CLOSING)
    needed = needed_braking(gap, speed, speed + sensors.relative_speed, sensors.lead_acceleration)
    seen[6] = min(needed, _MOST_BRAKING) if gap > 0 else 0.0
    seen[_GLANCE_TIME] = 0.0 if sensors.gaze == ROAD else seen[_GLANCE_TIME] + 1 / RATE


@step_kernel
def _observe_all(observations: Floats, sensors: Records, clocks: Records) -> None:
    for row in range(len(sensors)):
        if not clocks[row].done:
            observe(observations[row], sensors[row])


@step_kernel
def _command(
    commands: Records,
    actions: Floats,
    observations: Floats,
    sensors: Records,
    clocks: Records,
    pedal: int,
) -> None:
    """Turn actions into commands, and note them for the next observation."""
    for row in range(len(commands)):
        if clocks[row].done:
            continue
        command, seen = commands[row], observations[row]
        warns, locks = actions[row, 0] > 0, actions[row, 2] > 0
        braking = min(max(actions[row, 1], 0.0), 1.0)
        seen[_WARNING], seen[_BRAKING], seen[_LOCKING] = warns, braking, locks
        command.warning = COLLISION_WARNING * warns + DISPLAY_LOCKED * locks
        # A driver who brakes harder keeps the pedal.
        takes_pedal = braking > 0 and -braking < sensors[row].controls[pedal]
        command.takes, command.controls[pedal] = int(takes_pedal) << pedal, -braking


class Assistant(Controller):
    """Carries out `actions`, which the learner of `Assistant-v0` sets before each step."""

    actions: Floats

    def own_rate(self, steps_per_second: int) -> float:
        """Its decisions per second."""
        return RATE

    def prepare(self) -> None:
        self.observations: Floats = np.zeros((self.size, len(COLUMNS)), np.float32)
        self._commands = np.zeros(self.size, record_type(Command))
        self._pedal = self.settings.action_form.names.index("pedal")

    def decide(self, signals: Records, clocks: Records) -> Records:
        _command(self._commands, self.actions, self.observations, signals, clocks, self._pedal)
        return self._commands


class TrainedAssistant(Assistant):
    """A model of Stable-Baselines3 from `Assistant-v0`. It takes its likeliest action."""

    def __init__(self, file: str) -> None:
        if not Path(file).is_file():
            raise DrivesimError(f"there is no file {file}")
        self.model = model = provided("trained policy")(Path(file))
        is_discrete = isinstance(model.action_space, spaces.Discrete)
        self._form = ActionForm("discrete" if is_discrete else "box", CONTROLS, with_gaze=False)
        has_columns = model.observation_space.shape == (len(COLUMNS),)
        if not has_columns or model.action_space != self._form.space():
            raise DrivesimError(
                f"{file} was not trained on drivesim/Assistant-v0 with its own observations and "
                "actions; give a trained driver with --agent"
            )
        constants = getattr(model, MARK, None) or getattr(model.observation_space, MARK, None)
        self._scaler = constants and Scaler(**constants)

    def prepare(self) -> None:
        super().prepare()
        self.observations = self.remember(np.float32, (len(COLUMNS),))

    def decide(self, signals: Records, clocks: Records) -> Records:
        _observe_all(self.observations, signals, clocks)
        seen = self._scaler(self.observations) if self._scaler else self.observations
        chosen, _ = self.model.predict(seen, deterministic=True)
        self.actions = self._form.decode(chosen, (self.size,))
        return super().decide(signals, clocks)


def assistant_for(part: Any) -> Assistant:
    """The controller for a part of `assist` that learns or has learned."""
    return Assistant() if part is systems.learner else TrainedAssistant(part)
