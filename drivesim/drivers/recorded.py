"""The person in a recording, as an agent."""

import numpy as np

from drivesim.core.errors import DrivesimError
from drivesim.core.gaze import ROAD
from drivesim.core.types import Floats, Records
from drivesim.drivers.base import Agent
from drivesim.sim.settings import Settings


class Recorded(Agent):
    """Does what the recorded person did. In `evaluate` the car keeps to their recorded path."""

    is_person = True
    drives_every_place = True
    observes = ("sensors", "belief", "state")
    needs_every_step = False

    def check(self, settings: Settings) -> None:
        if not settings.has_person:
            raise DrivesimError(f"{self.name} replays a person, so it needs their drive as --data")

    def adapt(self, settings: Settings) -> Settings:
        own_eyes = {"glances": "agent"} if settings.has_task else {}
        unaided = settings if settings.assist is None else settings.unassisted()
        return super().adapt(unaided).replace(**own_eyes)

    def prepare(self) -> None:
        self._simulation = getattr(self._env, "simulation", self._env)
        if not hasattr(self._simulation, "person_controls"):
            raise DrivesimError(f"{self.name} needs a single env or drivesim's own vector env")

    def decide(self, observations: Floats, clocks: Records) -> Floats:
        simulation = self._simulation
        away = np.zeros(self.size, bool)
        if simulation.person_gaze.size:
            step = np.minimum(clocks["step"] + 1, self.settings.steps)
            away = simulation.person_gaze[simulation.cars["track"], step] != ROAD
        actions = np.column_stack([simulation.person_controls(), np.where(away, 1.0, -1.0)])
        return actions[:, : self.settings.action_form.width].clip(-1, 1)
