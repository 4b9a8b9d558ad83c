"""What the single and the vector env share: the simulation, its spaces and the picture."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium.envs.registration import EnvSpec

from drivesim.core.counts import check_count
from drivesim.core.errors import DrivesimError, KeywordError, unknown
from drivesim.core.registry import provided
from drivesim.core.types import Array, Floats, Ints, Records
from drivesim.envs.step_limit import NO_LIMIT, with_step_limit
from drivesim.sim.curriculum import variants_with
from drivesim.sim.needs import refuse_idle
from drivesim.sim.scenario import scenario_named
from drivesim.sim.settings import Settings
from drivesim.sim.simulation import Simulation
from drivesim.sim.spaces import Column
from drivesim.sim.trace import drive_of, history_trace

if TYPE_CHECKING:  # A role loads the drivers, which the other envs do without.
    from drivesim.envs.role import Role

RENDER_MODES = ["rgb_array", "human"]


def _checked_size(size: Any) -> tuple[int, int] | None:
    if size is None:
        return None
    if np.shape(size) != (2,):
        raise DrivesimError(f"a frame's size is its width and its height in pixels, not {size!r}")
    width, height = (check_count("a frame's side", side, 16, 4096) for side in size)
    return width, height


class Adapter:
    """The base of both Gymnasium envs."""

    metadata: dict[str, Any] = {"render_modes": RENDER_MODES}  # noqa: RUF012 (as in Gymnasium)
    render_mode: str | None
    simulation: Simulation | Role
    _scene: Simulation  # The one that has the cars, also where the learner has a role in it.
    _spec: EnvSpec | None = None

    def _open(
        self, scenario: str, size: int, render_mode: str | None, keywords: dict[str, Any]
    ) -> None:
        if render_mode not in (None, *RENDER_MODES):
            raise unknown("render mode", render_mode, RENDER_MODES)
        kind = scenario_named(scenario).simulation
        self._render_size = _checked_size(keywords.pop("render_size", None))
        step_limit = keywords.pop("max_episode_steps", None)
        role = provided(f"role {keywords.pop('role')}") if "role" in keywords else None
        of_role = role.options_type.model_fields if role else {}
        known = kind.settings_type.model_fields | of_role
        if strange := keywords.keys() - {"preset", *known}:
            hint = unknown("setting", min(strange), known)
            raise KeywordError(f"unexpected keyword argument {min(strange)!r} ({hint})")
        options = {key: keywords.pop(key) for key in of_role if key in keywords}
        keywords = role.scene_keywords(keywords) if role else keywords
        settings = kind.settings_type.checked(keywords)
        if step_limit not in (*NO_LIMIT, settings.steps):
            keywords = with_step_limit(keywords, step_limit, settings.rate)
            settings = kind.settings_type.checked(keywords)
        idle = settings.idle_in_env(keywords)
        if role:
            self.simulation = role(kind, settings, role.options_type.checked(options), size)
            self._scene = self.simulation.scene
            read = (*role.settings_read, *self.simulation.human.settings_read)
            idle = {key: need for key, need in idle.items() if key.partition(".")[0] not in read}
        else:
            self.simulation = self._scene = kind(settings, size)
        refuse_idle(idle)
        self.metadata = self.metadata | {"render_fps": self.settings.rate}
        self.render_mode = render_mode
        self._history: list[bytes] = []
        self._screen: Any = None

    @property
    def spec(self) -> EnvSpec | None:
        """Gymnasium's description of the env, with the length of an episode as its step limit.

        The ids register no limit, because Gymnasium would then cut off any longer `duration`.
        """
        return self._spec

    @spec.setter
    def spec(self, spec: EnvSpec | None) -> None:
        self._spec = spec and replace(spec, max_episode_steps=self.settings.steps)

    @property
    def settings(self) -> Settings:
        """The env's keywords, checked and with their defaults."""
        return self.simulation.settings

    @property
    def clocks(self) -> Records:
        """Each row's episode and step. Agents key their random numbers to it."""
        return self.simulation.clocks

    @property
    def readings(self) -> Floats:
        """Each row's latest observation as the plain numbers that built-in drivers take."""
        return self.simulation.observations

    @property
    def percepts(self) -> Floats:
        """What a person in each row's seat believes. Modelled people act on it."""
        return self.simulation.percepts

    @property
    def observation_columns(self) -> tuple[Column, ...]:
        """The name and unit of each number in an observation."""
        return self.simulation.columns

    def draw_from(self, **values: Any) -> None:
        """Let new episodes draw only these values, of the lists that the env was made with.

        Episodes under way are not changed. A setting that is left out draws from its whole list.

        Example:
            env = gym.make("drivesim/CarFollowing-v2", lead="brake", deceleration=[2, 4, 6, 8])
            env.unwrapped.draw_from(deceleration=[2, 4])
        """
        self._scene.open_variants = variants_with(self.settings.drawn, values)

    def refuse_to_set(self, name: str) -> None:
        """Raise if `name` is a setting, since an attribute of that name would change nothing."""
        if name in type(self.settings).model_fields:
            raise DrivesimError(
                f"{name} cannot be set on a finished env; make the env with a list of its values, "
                f"and then call the env's method draw_from({name}=...)"
            )

    def _remember(self, rewritten: Ints | None = None) -> None:
        """Keep this step for the picture, which shows each episode from its start.

        A reset of some rows is no step for the others, so it only rewrites those rows.
        """
        if rewritten is not None and self._history:
            self._history.pop()
        self._history.append(self._scene.cars.view(np.uint8).tobytes())
        if len(self._history) > 2 * (self.settings.steps + 1):
            del self._history[: self.settings.steps]
        if self.render_mode == "human":
            self._show(0)

    def _show(self, row: int, size: Any = None) -> Array | None:
        if not self._history:
            raise RuntimeError("call reset() before render()")
        if self._screen is None:
            self._screen = provided("screen")(windowed=self.render_mode == "human")
        steps = int(self.clocks["step"][row])
        trace = history_trace(self._scene, self._history[-steps - 1 :], row)
        drive = drive_of(self._scene, self._scene.rows_of(row), trace)
        return self._screen.show(drive, _checked_size(size) or self._render_size)

    def _close_screen(self) -> None:
        if getattr(self, "_screen", None) is not None:
            self._screen.close()
            self._screen = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_screen": None}
