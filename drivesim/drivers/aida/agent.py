"""AIDA, the active-inference driver of Wei, Garcia et al. (2023), as an agent."""

import math
from typing import Any

import numpy as np

from drivesim.core import rows
from drivesim.core.checked import Checked, number, setting
from drivesim.core.compiled import record_type
from drivesim.core.gaze import ROAD, TARGETS
from drivesim.core.longitudinal import MAX_BRAKING
from drivesim.core.random import DRIVER, starting, step_normals
from drivesim.drivers.aida import body, inference, thinking
from drivesim.drivers.following import delay, features, mixture
from drivesim.drivers.following.learned import MixtureFollower
from drivesim.drivers.following.timing import DT, RATE

_FARTHEST_DRAW = 2.0  # SDs
_UNLIKELY = 1e-6  # horizons with less weight are not worth their time
_WEAKEST_BRAKING = 3.0  # m/s², of a drawn driver


class AidaOptions(Checked):
    """AIDA's settings. The defaults are those of the publication; a model file brings its own."""

    horizon: int = number(..., "longest plan", "steps", 1, inference.LONGEST_HORIZON)
    discount: float = number(1.0, "weight of each later step of a plan", "", 0, 1)
    ambiguity_weight: float = number(
        1.0, "weight of a state's entropy in the expected free energy", "", 0, 10
    )
    negligible: float = number(
        rows.ROUNDING, "weight below which a term is left out of its sums", "", 0, 0.001
    )
    reaction_time: float = number(
        0.0, "delay with which it sees the lead", "seconds", 0, delay.LONGEST
    )
    belief_hold: float = number(
        0.0, "share of its belief that it keeps at each step while the lead is unseen", "", 0, 1
    )
    pedal_lag: float = number(0.0, "time constant of the foot", "seconds", 0, 2)
    braking_limit: float = number(MAX_BRAKING, "hardest braking", "m/s²", 1, MAX_BRAKING)
    wariness: float = number(
        0.0, "how much sooner a lower braking limit makes it brake", "an exponent", 0, 2
    )
    headway_habit: float = number(
        0.0, "how far it keeps to the headway that it starts with", "", 0, 1
    )
    preferred_headway: float | None = setting(
        None, "the headway that it seeks instead", "seconds from 0.5 to 4, or none", ge=0.5, le=4
    )
    settling_time: float = number(
        0.0, "time constant with which it takes up its own headway", "seconds", 0, 600
    )
    spread: float = number(0.0, "variety of drivers", "a factor on the three spreads", 0, 3)
    headway_spread: float = number(
        0.45, "how drivers differ in headway", "an SD of logarithms", 0, 1
    )
    reaction_spread: float = number(0.4, "how they differ in delay", "an SD of logarithms", 0, 1)
    braking_spread: float = number(1.7, "how they differ in braking limit", "an SD in m/s²", 0, 3)


class Aida(MixtureFollower):
    """Infers a hidden state and picks the actions of least expected free energy."""

    kinds = ("aida",)
    options_type = AidaOptions
    options: AidaOptions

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
        plan = inference.plan(
            np,
            self.parameters,
            self.options.horizon,
            self.options.discount,
            self.options.ambiguity_weight,
        )
        likely = plan.horizon_weights > _UNLIKELY
        plan = plan._replace(
            values=plan.values[:, likely.repeat(actions)],
            horizon_weights=plan.horizon_weights[likely],
        )
        self.plan = inference.Plan(*(np.ascontiguousarray(x, np.float32) for x in plan))
        peaks = np.diag(mixture.log_joint(np, self.actions, self.actions.means))
        self._bells = np.array([self.actions.means, np.exp(-self.actions.log_sds), peaks], "f4")

    def prepare(self) -> None:
        super().prepare()
        options, plan = self.options, self.plan
        self._seats = np.zeros(self.size, record_type(thinking.Seat))
        self._beliefs = np.zeros((self.size, len(plan.first_belief)), np.float32)
        spread = _FARTHEST_DRAW * options.spread * options.reaction_spread
        self._longest_delay = min(options.reaction_time * np.exp(spread), delay.LONGEST)
        self._delay = delay.Delay(self._shape, self._longest_delay, RATE, features.COUNT)
        noises = [*map(self.settings.noise_by_target.get, TARGETS), None]
        by_view = [inference.blurred_weights(np, self.parameters, noise) for noise in noises]
        evidence = np.ascontiguousarray([*by_view, plan.evidence], np.float32)
        self._tables = self._bells, *plan._replace(evidence=evidence, first_belief=plan[2].ravel())
        settling = -math.expm1(-DT / options.settling_time) if options.settling_time else 1.0
        self._manner = self.knee, options.belief_hold, settling
        pairs = len(plan.transition)  # of an action and a state
        room = 3 * (plan.values.shape[1] + self._bells.shape[1] + len(plan.first_belief)) + len(
            plan.evidence
        )
        self._scratch = rows.scratch(room, max(pairs, len(plan.evidence)), options.negligible)
        self._fixed_views = None if self.settings.has_task else np.full(self.size, ROAD)

    def _take_seats(self, observations: np.ndarray, clocks: np.ndarray, new: np.ndarray) -> None:
        """Give each row that starts an episode its driver's headway, delay and braking limit."""
        options, first = self.options, self.named(observations)[new]
        draws = (
            step_normals(clocks[new], DRIVER, 3).clip(-_FARTHEST_DRAW, _FARTHEST_DRAW)
            * options.spread
        )
        found = first["gap"], first["relative_speed"], first["speed"]
        style = at_start = body.style_at_start(np, *found, options.headway_habit)
        if options.preferred_headway is not None:
            style = body.style_for(np, options.preferred_headway)
        seats, own_scale = self._seats, np.exp(-style - options.headway_spread * draws[0])
        seats["own_gap_scale"][new] = own_scale
        seats["gap_scale"][new] = np.exp(-at_start) if options.settling_time else own_scale
        reaction = options.reaction_time * np.exp(options.reaction_spread * draws[1])
        self._delay.steps[new] = np.minimum(reaction, self._longest_delay) * RATE
        weakest = min(_WEAKEST_BRAKING, options.braking_limit)
        limit = np.maximum(options.braking_limit + options.braking_spread * draws[2], weakest)
        seats["braking_limit"][new] = limit
        seats["alarm"][new] = body.alarm_for(np, limit, options.wariness)

    def choose(self, observations: np.ndarray, clocks: np.ndarray) -> np.ndarray:
        if len(new := starting(clocks)):
            self._take_seats(observations, clocks, new)
        seen, delayed = self.named(observations), self.named(self._delay(observations, clocks))
        views = self._fixed_views
        if views is None:
            views = thinking.views_of(delayed, clocks, self._delay.steps)
        state = self._seats, self._beliefs, clocks
        chances = np.empty((self.size, len(self.actions.means)), np.float32)
        thinking.think(
            self._scratch, chances, *state, seen, delayed, views, *self._manner, *self._tables
        )
        return chances

    def accelerate(self, observations: np.ndarray, clocks: np.ndarray) -> np.ndarray:
        wanted = super().accelerate(observations, clocks)
        return thinking.press(self._seats, wanted, self.options.pedal_lag)

    def inner_state(self, row: int) -> dict[str, Any]:
        believed = {
            "state_belief": self._beliefs[row].copy(),
            "gap_factor": 1 / self._seats["gap_scale"][row],
        }
        return super().inner_state(row) | believed

    def legend(self) -> dict[str, Any]:
        """A state's true gap is its own times the driver's `gap_factor`."""
        gap, opening, _, speed = features.unwarp(np, self.parameters.state_means.T, self.knee)
        return super().legend() | {"states": np.column_stack([gap, opening, speed])}
