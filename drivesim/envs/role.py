"""A learner's part in a simulation in which modelled people drive."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
from gymnasium.spaces import Box

from drivesim.core.checked import Checked, setting
from drivesim.core.compiled import record_type
from drivesim.core.errors import DrivesimError
from drivesim.core.types import Array, Floats, Ints, Records
from drivesim.drivers.loading import in_lineup, load_agent
from drivesim.sim.reporting import ENDINGS
from drivesim.sim.settings import Settings
from drivesim.sim.simulation import Simulation
from drivesim.sim.spaces import ActionForm, Column, observation_space


class RoleOptions(Checked):
    """The keywords that belong to the role, and not to its scenario."""

    human: Any = setting("aida-population", "the modelled drivers", "any agent")


class Outcome:
    """What a step reports of one env. A role adds the entries of its `info`."""

    reward: float
    total_reward: float
    terminated: bool
    truncated: bool
    collided: bool


class Role:
    """Gives the envs what a `Simulation` gives them, with one row for each learner.

    A subclass declares the class attributes, and defines `act`, `pay` and `look`.

    Args:
        kind: The scenario's simulation.
        settings: The scenario's settings.
        options: The role's own.
        size: The number of envs.

    Attributes:
        scene: The simulation in which the people drive.
        cars: Each env's `outcome`, as records.
        clocks: The clock of each learner's car.
        observations: What the learners see, `[envs, columns]`.
    """

    options_type: ClassVar[type[RoleOptions]] = RoleOptions
    outcome: ClassVar[type[Outcome]] = Outcome
    settings_read: ClassVar[tuple[str, ...]] = ()  # They act through the role alone.

    columns: tuple[Column, ...]
    action_form: ActionForm
    place = 0  # Of the learner's car among the rows of an episode.

    def __init__(self, kind: type[Simulation], settings: Settings, options: Any, size: int) -> None:
        if settings.observe == "pixels":
            raise DrivesimError("a learner among modelled people gets readings and not pixels")
        self.settings, self.options, self.size = settings, options, size
        self.human = in_lineup(load_agent(options.human), settings)
        self.human.check(settings.without_forms())
        self.scene = kind(self.human.adapt(settings.without_forms()), size)
        self.human.reset(self.scene)
        self.drawn = self.scene.drawn
        self.own_rows = np.s_[self.place :: settings.rows_per_episode]
        self.cars: Records = np.zeros(size, record_type(self.outcome))
        self.info_fields = tuple(
            name for name in self.cars.dtype.names or () if name not in (*ENDINGS, "total_reward")
        )
        self.clocks: Records = self.scene.clocks[self.own_rows].copy()
        self.observations: Floats = np.zeros((size, len(self.columns)), np.float32)
        self.finished = np.zeros(size, np.int64)

    # What a role defines

    @classmethod
    def scene_keywords(cls, given: dict[str, Any]) -> dict[str, Any]:
        """The scenario's keywords, from those that the user gave."""
        return given

    def act(self, actions: Floats, controls: Floats) -> None:
        """Carry out the learners' actions `[envs, width]`. `controls` are the people's."""
        raise NotImplementedError

    def pay(self, envs: Ints, ended: Ints) -> None:
        """Write the rewards of the envs that have made a step, of which some have `ended`."""

    def look(self, envs: Ints) -> None:
        """Write the observations and the `info` of these envs, which have begun or been paid."""
        raise NotImplementedError

    # What the envs call

    @property
    def observation_space(self) -> Box:
        """The Gymnasium space of one observation."""
        return observation_space(self.columns)

    def reset(
        self, envs: Ints, seeds: Sequence[int | None], options: Mapping[str, Any] | None = None
    ) -> None:
        """Start these envs, as `Simulation.reset` does."""
        each_row = [seed for seed in seeds for _ in range(self.settings.rows_per_episode)]
        self.scene.reset(self.scene.rows_of_all(envs), each_row, options)
        self._begin(envs)

    def restart(self, envs: Ints) -> None:
        """Start the next episode in these envs."""
        self.scene.restart(self.scene.rows_of_all(envs))
        self._begin(envs)

    def _begin(self, envs: Ints) -> None:
        self.cars[envs] = 0
        self.clocks[:] = self.scene.clocks[self.own_rows]
        self.look(envs)

    def step(self, actions: Any, batch: tuple[int, ...]) -> int:
        """Advance every unfinished env; return how many finished. A bad action changes nothing."""
        scene, actions = self.scene, self.action_form.decode(actions, batch)
        if not np.isfinite(actions).all():
            raise DrivesimError("the action contains NaN or infinity")
        running = np.flatnonzero(~self.clocks["done"])
        with self.human.running():
            controls = self.human.controls_for(scene.observations).copy()
        self.act(actions, controls)
        rows = self.settings.rows_per_episode
        finished = scene.advance(controls) // rows
        self.clocks[:] = scene.clocks[self.own_rows]
        self.finished[:finished] = ended = scene.finished[: finished * rows : rows] // rows
        if finished:
            self.cars["collided"][ended] = scene.cars["collided"].reshape(-1, rows)[ended].any(1)
            self.cars["terminated"][ended] = self.cars["collided"][ended]
            self.cars["truncated"][ended] = ~self.cars["collided"][ended]
        self.pay(running, ended)
        self.look(running)
        return finished

    def step_and_report(self, actions: Any, restarting: Ints) -> tuple[int, dict[str, Any]]:
        """Step, start the resting envs in `restarting`, and also return the report's columns."""
        finished = self.step(actions, (self.size,))
        if len(restarting):
            self.restart(restarting)
        return finished, self.info() | {name: self.cars[name].copy() for name in ENDINGS}

    def observed(self) -> Array:
        """A copy of `observations`."""
        return self.observations.copy()

    @property
    def percepts(self) -> Floats:
        """What a person in each learner's car would believe."""
        return self.scene.percepts[self.own_rows]

    def info(self) -> dict[str, Array]:
        """The entries of `info`, with a value for each env."""
        return {name: self.cars[name].copy() for name in self.info_fields} | self.drawn_info()

    def drawn_info(self) -> dict[str, Array]:
        """The entries of `info` that say what each env drew from the lists."""
        return {name: values[self.clocks["variant"]] for name, values in self.drawn.items()}
