"""The learner of `Platoon-v0`, which drives one car among modelled people."""

from typing import Any

from drivesim.core.checked import setting
from drivesim.core.compiled import step_kernel
from drivesim.core.errors import DrivesimError
from drivesim.core.types import Floats, Ints, Records
from drivesim.envs import role
from drivesim.scenarios.platoon.settings import PlatoonSettings
from drivesim.sim.presets import on_top_of
from drivesim.sim.simulation import Simulation

SMOOTH_FLOW = {"flow": 2, "acceleration": 0.3, "closing": 20, "collision": 100}
"""The weights that differ from car following's. Risk is dearer, as a mean over cars dilutes it."""


class Options(role.RoleOptions):
    """The keywords of `Platoon-v0` besides those of a platoon."""

    place: int = setting(1, "the learner's car", "a place from 1", ge=1)


class Outcome(role.Outcome):
    """The learner's own car, and the whole platoon, in SI units."""

    gap: float
    speed: float
    acceleration: float
    mean_speed: float
    reward_flow: float
    reward_acceleration: float


@step_kernel
def _report(envs: Ints, outcomes: Records, cars: Records, place: int) -> None:
    """The reward, its terms and the mean speed are means over the cars of each platoon."""
    count = len(cars) // len(outcomes)
    for env in envs:
        outcome, own = outcomes[env], cars[env * count + place]
        outcome.gap, outcome.speed, outcome.acceleration = own.gap, own.speed, own.acceleration
        outcome.reward = outcome.mean_speed = 0.0
        outcome.reward_flow = outcome.reward_acceleration = 0.0
        for row in range(env * count, (env + 1) * count):
            outcome.reward += cars[row].reward / count
            outcome.mean_speed += cars[row].speed / count
            outcome.reward_flow += cars[row].reward_flow / count
            outcome.reward_acceleration += cars[row].reward_acceleration / count


def _check_lineup(settings: PlatoonSettings, options: Options) -> None:
    """Refuse a `lineup` that names the learner's car, or that leaves `human` none."""
    members, by_place, _ = settings.seating
    is_free = [member is None for member in members]
    if by_place is not None:
        is_free = [is_free[member] for member in by_place]
        is_named = isinstance(settings.lineup, list) or str(options.place) in (
            settings.lineup or ()
        )
        if not is_free.pop(options.place - 1) and is_named:
            raise DrivesimError(f"car {options.place} is the learner's, so write agent for it")
    if "human" in options.model_fields_set and not any(is_free):
        raise DrivesimError("the lineup and the learner have every car, so human would drive none")


class PlatoonRole(role.Role):
    """The learner sees and does what a follower does, and earns the mean reward of all cars."""

    options_type = Options
    outcome = Outcome

    def __init__(
        self, kind: type[Simulation], settings: PlatoonSettings, options: Options, size: int
    ) -> None:
        if options.place > settings.rows_per_episode:
            raise DrivesimError(
                f"place={options.place} is beyond the last of {settings.rows_per_episode} cars"
            )
        if settings.assist is not None or settings.actions == "hybrid":
            raise DrivesimError("Platoon-v0 takes neither assist nor hybrid actions")
        self.place = options.place - 1
        _check_lineup(settings, options)
        self.columns, self.action_form = settings.columns, settings.action_form
        super().__init__(kind, settings, options, size)

    @classmethod
    def scene_keywords(cls, given: dict[str, Any]) -> dict[str, Any]:
        has_lead = given.get("ring") is None and given.get("data") is None
        preset = {"reward": SMOOTH_FLOW} | ({"lead": "stop-and-go"} if has_lead else {})
        return given | {"preset": on_top_of(preset, given.get("preset", {}))}

    def act(self, actions: Floats, controls: Floats) -> None:
        controls[self.own_rows] = actions

    def look(self, envs: Ints) -> None:
        self.observations[:] = self.scene.observations[self.own_rows]
        _report(envs, self.cars, self.scene.cars, self.place)
