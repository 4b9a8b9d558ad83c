"""AIDA, the active-inference driver of Wei, Garcia et al. (2023), as an agent."""

from collections.abc import Callable
from typing import Any

import numpy as np
from pydantic import Field

from drivesim.agents.aida import inference
from drivesim.agents.following import features, mixture
from drivesim.agents.following.follower import MixtureFollower
from drivesim.agents.following.timing import RATE
from drivesim.core.arrays import softmax
from drivesim.core.gaze import TARGETS
from drivesim.drive import Drive
from drivesim.validation import Checked


class AidaOptions(Checked):
    horizon: int = Field(ge=1, le=inference.LONGEST_HORIZON, description="steps from 1 to 30")
    discount: float = Field(1.0, ge=0, le=1, description="a number from 0 to 1")


class Aida(MixtureFollower):
    kinds = ("aida",)
    options_type = AidaOptions

    def configure(self) -> None:
        super().configure()
        model = self.model
        states, actions = (
            len(model.array("state_means", None, features.COUNT)),
            len(self.actions.means),
        )
        self.parameters = inference.Parameters(
            state_means=model.array("state_means", states, features.COUNT),
            state_factors=model.array("state_factors", states, features.COUNT, features.COUNT),
            transition_logits=model.array("transition_logits", actions, states, states),
            preference_logits=model.array("preference_logits", states),
            first_logits=model.array("first_logits", states),
            default_logits=model.array("default_logits", actions),
            log_horizon=model.array("log_horizon"),
        )
        plan = inference.plan(np, self.parameters, self.options.horizon, self.options.discount)
        self.plan = inference.Plan(*(part.astype(np.float32) for part in plan))

    def prepare(self) -> None:
        super().prepare()
        self.belief = np.repeat(self.plan.first_belief, self.size, axis=1)
        self._speed = np.zeros(self.size, np.float32)
        if self.settings.has_task:
            self._evidence_by_gaze = [self._evidence_weights(target) for target in TARGETS]

    def _evidence_weights(self, target: str) -> np.ndarray:
        """Each state's density, widened by the noise of seeing the lead from this glance target."""
        gaps = features.unwarp(self.parameters.state_means.T)[0]
        noise = self.settings.noise_by_target[target]
        widening = features.LEAD_UNSEEN if noise is None else features.warped_noise(noise, gaps)
        return inference.evidence_weights(np, self.parameters, widening).astype(np.float32)

    def _evidence(self, seen: np.ndarray, observations: np.ndarray, new: np.ndarray) -> np.ndarray:
        evidence = inference.log_evidence(np, self.plan.evidence, seen)
        if self.settings.has_task:
            gaze = self.named(observations)["gaze"].copy()
            gaze[new] = -1  # the first reading is exact
            for target, weights in enumerate(self._evidence_by_gaze):
                if (looking := gaze == target).any():
                    evidence = np.where(
                        looking, inference.log_evidence(np, weights, seen), evidence
                    )
        return evidence

    def choose(self, seen: np.ndarray, observations: np.ndarray, new: np.ndarray) -> np.ndarray:
        speed = self.named(observations)["speed"].copy()
        executed = softmax(np, mixture.log_joint(np, self.actions, (speed - self._speed) * RATE))
        self._speed = speed
        predicted = inference.predict(np, self.plan, self.belief, executed)
        predicted[:, new] = self.plan.first_belief
        self.belief = inference.infer(np, predicted, self._evidence(seen, observations, new))
        return inference.policy(np, self.plan, self.belief)

    def inner_state(self, row: int) -> dict[str, Any]:
        return super().inner_state(row) | {"state_belief": self.belief[:, row].copy()}

    def legend(self) -> dict[str, Any]:
        gap, relative_speed, _, speed = features.unwarp(self.parameters.state_means.T)
        return super().legend() | {"states": np.column_stack([gap, relative_speed, speed])}

    def figures(self, episode: Callable[..., Drive]) -> dict[str, Any]:
        from drivesim.agents.aida.figures import aida_belief, aida_states  # matplotlib is slow

        emergency = episode(
            lead="brake", speed=15, headway=1.0, deceleration=7, brake_at=2, duration=10
        )
        return {"aida-states": aida_states(self), "aida-belief": aida_belief(emergency)}
