"""AIDA, the active-inference driver of Wei, Garcia et al. (2023), as an agent."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from drivesim.core.clock import step_normals
from drivesim.core.gaze import TARGETS
from drivesim.core.random import DRIVER
from drivesim.core.rows import scratch
from drivesim.core.types import Floats, Ints, Records
from drivesim.core.wiring import Call, bind, copying_columns
from drivesim.drivers.aida import body, inference, kernels
from drivesim.drivers.aida.options import AidaOptions
from drivesim.drivers.following import delay, features, mixture
from drivesim.drivers.following.learned import MixtureFollower
from drivesim.drivers.following.timing import DT, RATE
from drivesim.sim.needs import Need
from drivesim.sim.values import Noise

_FARTHEST_DRAW = 2.0  # SDs
_UNLIKELY = 1e-6  # Horizons with less weight are not worth their time.
_WEAKEST_BRAKING = 3.0  # m/s², of a drawn driver.
_SLOWEST_HEADWAY = 10.0  # m/s; at lower speeds a time headway says little about a driver.
_NO_NOISE = (0.0, 0.0)


def habits_of(options: AidaOptions, knee: float | None) -> body.Habits:
    """The constants of AIDA's step under these settings."""
    is_optical = options.sight == "optical"
    return body.Habits(
        knee=knee,
        settling=-math.expm1(-DT / options.settling_time) if options.settling_time else 1.0,
        anticipation=options.anticipation if is_optical else 0.0,
        room_for_doubt=options.room_for_doubt if is_optical else 0.0,
        foot_inertia=math.exp(-DT / options.pedal_lag) if options.pedal_lag else 0.0,
        desired_speed=options.desired_speed or 0.0,
        has_desired_speed=options.desired_speed is not None,
    )


class Aida(MixtureFollower):
    """Infers a hidden state and picks the actions of least expected free energy."""

    kinds = ("aida",)
    options_type = AidaOptions
    options: AidaOptions
    minds_open_road = True

    def configure(self) -> None:
        super().configure()
        model, options = self.model, self.options
        states = len(model.array("state_means", None, features.COUNT))
        actions = len(self.actions.means)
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
            np, self.parameters, options.horizon, options.discount, options.ambiguity_weight
        )
        likely = plan.horizon_weights > _UNLIKELY
        plan = plan._replace(
            values=plan.values[:, likely.repeat(actions)],
            horizon_weights=plan.horizon_weights[likely],
        )
        self.plan = inference.Plan(*(np.ascontiguousarray(table, np.float32) for table in plan))
        self.habits = habits_of(options, self.knee)
        self.reads_percepts = options.sight == "optical"

    def needs(self, settings: Any) -> Iterator[Need]:
        options, is_optical = self.options, self.options.sight == "optical"
        spreads = ("headway_spread", "reaction_spread", "braking_spread")
        yield Need(spreads, options.spread > 0, "a driver.spread above 0")
        yield Need(("reaction_spread",), options.reaction_time > 0, "a driver.reaction_time")
        yield Need(("anticipation", "room_for_doubt"), is_optical, "driver.sight=optical")
        yield Need(("room_for_doubt", "belief_hold"), settings.has_task, "a display")
        yield Need(("belief_hold",), not is_optical, "driver.sight=readings")
        can_be_weak = options.braking_limit < body.FIRM_LIMIT or options.spread > 0
        yield Need(("wariness",), can_be_weak, f"a driver.braking_limit under {body.FIRM_LIMIT}")
        is_free = "neither a recording, a headway nor a driver.preferred_headway"
        is_told = settings.start_says_headway
        yield Need(("usual_headway",), not is_told and options.preferred_headway is None, is_free)
        is_given = is_told and options.preferred_headway is None and bool(options.usual_headway)
        yield Need(("headway_spread", "settling_time"), not is_given, is_free)
        seeks_another = bool(options.preferred_headway or options.usual_headway)
        yield Need(
            ("settling_time",), seeks_another or options.spread > 0, "a driver.usual_headway"
        )
        starts_from_gap = not seeks_another or options.settling_time > 0 or is_given
        yield Need(("headway_habit",), starts_from_gap, "a driver.settling_time")
        is_set = options.preferred_headway is None and bool(
            options.usual_headway and settings.headway
        )
        yield Need(("headway_habit",), not is_set, "a start that the setting headway does not give")

    def prepare(self) -> None:
        super().prepare()
        options, plan = self.options, self.plan
        states, actions = len(plan.first_belief), len(self.actions.means)
        self._drivers = self.remember(kernels.Driver)
        self._beliefs = self.remember(np.float32, (states,))
        self._lead_columns = self._columns_of_lead()
        slowest = np.exp(_FARTHEST_DRAW * options.spread * options.reaction_spread)
        self._longest_delay = min(options.reaction_time * slowest, delay.LONGEST)
        shape = self.size, len(self._lead_columns)
        self._lead = np.zeros(shape, np.float32)
        self._delay = delay.Delay(shape, self._longest_delay, RATE, smooth=kernels.SEEN)

        self._evidence_of, evidence = self._evidence_by_view()
        bells = mixture.bells(np, self.actions).astype(np.float32)
        first_belief = plan.first_belief.ravel()
        self._tables = bells, *plan._replace(evidence=evidence, first_belief=first_belief)
        has_desired_speed = not math.isnan(self.desired_speed)
        self._habits_in_use = self.habits._replace(has_desired_speed=has_desired_speed)
        room = 5 * (plan.values.shape[1] + actions + states) + len(plan.evidence)
        most_terms = max(states * actions, len(plan.evidence))
        self._scratch = scratch(room, most_terms, options.negligible)

    def _columns_of_lead(self) -> list[int]:
        """Where the columns of the kernels' table `lead` are among the signals."""
        if self.reads_percepts:
            wanted = self.settings.percepts[: kernels.SEEN]
        else:
            # Plain readings lack the last two percepts, which get no weight. The speed fills in.
            wanted = ("gap", "relative_speed", "inverse_tau", "speed", "speed")
            if self.settings.has_task:
                wanted += ("seen", "gaze")
        return [self.signal_names.index(name) for name in wanted]

    def _evidence_by_view(self) -> tuple[Ints, Floats]:
        """The place of the weights for each `[variant, view]`, and all the distinct weights.

        A noisy reading widens every state. A belief has been filtered, so it needs no widening.
        """
        places: dict[Noise, int] = {}
        evidence_of = []
        for variant in self.variants:
            fixed = {} if self.reads_percepts else variant.noise_by_target
            noises = [*(fixed.get(target, _NO_NOISE) for target in TARGETS), None, _NO_NOISE]
            evidence_of.append([places.setdefault(noise, len(places)) for noise in noises])
        weights = [inference.blurred_weights(np, self.parameters, noise) for noise in places]
        return np.array(evidence_of), np.ascontiguousarray(weights, np.float32)

    def _styles(
        self, rows: Ints, first: Records, clocks: Records, own_draw: Floats
    ) -> tuple[Floats, Floats]:
        """The style with which each of these rows starts, and the style that it settles on."""
        options = self.options
        found = first["gap"], first["relative_speed"], first["speed"]
        at_start = body.style_at_start(np, *found, options.headway_habit)
        variation = options.headway_spread * own_draw
        if options.preferred_headway is not None:
            return at_start, body.style_for(np, options.preferred_headway) + variation
        if options.usual_headway is None:
            return at_start, at_start + variation
        own = body.style_for(np, options.usual_headway) + variation
        told = self.settings_by_row(clocks[rows])
        is_told, headways = told.start_says_headway, np.array(told.headway, float)
        as_set = body.style_for(np, headways, np.maximum(first["speed"], _SLOWEST_HEADWAY))
        at_start = np.where(np.isnan(headways), at_start, as_set)
        return at_start, np.where(is_told, at_start, own)

    def begin(self, rows: Ints, signals: Floats, clocks: Records) -> None:
        """Give each of these rows its driver's headway, delay and braking limit."""
        options, drivers = self.options, self._drivers
        normals = step_normals(clocks[rows], DRIVER, 3).clip(-_FARTHEST_DRAW, _FARTHEST_DRAW)
        for_headway, for_delay, for_braking = normals * options.spread

        at_start, own = self._styles(rows, self.named(signals)[rows], clocks, for_headway)
        drivers["own_gap_scale"][rows] = np.exp(-own)
        drivers["gap_scale"][rows] = np.exp(-at_start if options.settling_time else -own)

        reaction_time = options.reaction_time * np.exp(options.reaction_spread * for_delay)
        self._delay.steps[rows] = np.minimum(reaction_time, self._longest_delay) * RATE

        weakest = min(_WEAKEST_BRAKING, options.braking_limit)
        limit = np.maximum(options.braking_limit + options.braking_spread * for_braking, weakest)
        drivers["braking_limit"][rows] = limit
        drivers["alarm"][rows] = body.alarm_for(np, limit, options.wariness)

    def wire_choice(self, signals: Floats, clocks: Records) -> Iterator[Call]:
        yield copying_columns(signals, self._lead, taken=self._lead_columns)
        yield from self._delay.wire(self._lead, clocks)
        views: Ints = np.zeros(self.size, np.int64)
        if self.settings.has_task and not self.reads_percepts:
            yield bind(kernels.note_views, views, self._lead, clocks, self._delay.steps)
        yield bind(
            kernels.think,
            self._scratch,
            self.chances,
            self._drivers,
            self._beliefs,
            clocks,
            # Unlike named columns, a plain table lets all scenarios share one compiled kernel.
            signals,
            self.signal_names.index("speed"),
            self._lead,
            views,
            self._evidence_of,
            self.options.belief_hold,
            self._habits_in_use,
            *self._tables,
        )

    def wire_acceleration(self, signals: Floats, clocks: Records, wanted: Floats) -> Iterator[Call]:
        yield from super().wire_acceleration(signals, clocks, wanted)
        yield bind(kernels.press, self._drivers, clocks, self._lead, wanted, self._habits_in_use)

    def inner_state(self, row: int) -> dict[str, Any]:
        driver = self._drivers[row]
        mood = body.Mood(float(driver["gap_scale"]), float(driver["unease"]))
        believed = {
            "state_belief": self._beliefs[row].copy(),
            "gap_factor": 1 / body.gap_scale(self.habits, mood),
        }
        return super().inner_state(row) | believed

    def legend(self) -> dict[str, Any]:
        """A state's true gap is its own gap times the driver's `gap_factor`."""
        gap, opening, _, speed = features.unwarp(np, self.parameters.state_means.T, self.knee)
        return super().legend() | {"states": np.column_stack([gap, opening, speed])}
