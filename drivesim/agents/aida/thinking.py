"""One step of AIDA for each row of a batch: perceive, infer the state, and score the actions."""

import numpy as np

from drivesim.agents.aida import body, inference
from drivesim.agents.following import features, mixture
from drivesim.agents.following.timing import RATE
from drivesim.core import rows  # noqa: F401 (lets this kernel call the sums of `arrays`)
from drivesim.core.arrays import softmax
from drivesim.core.compiled import Array, fast_kernel, formula, kernel
from drivesim.core.gaze import TARGETS

UNSEEN, EXACT = len(TARGETS), len(TARGETS) + 1
"""The views of the lead, after those from each glance target."""


class Seat:
    """What a row's driver is like, and what they last felt."""

    gap_scale: np.float32  # perceived gap over true gap
    speed: np.float32  # m/s
    acceleration: np.float32  # m/s²
    braking_limit: float  # m/s²


@formula
def _executed(acceleration: float, bells: Array) -> Array:
    """How likely each action is to have given this acceleration."""
    logs = np.empty(bells.shape[1], np.float32)
    for n in range(len(logs)):
        logs[n] = mixture.log_bell(acceleration, bells[0, n], bells[1, n], bells[2, n])
    return softmax(np, logs)


@fast_kernel
def think(
    seats: Array,
    beliefs: Array,
    clocks: Array,
    observations: Array,
    delayed: Array,
    views: Array,
    knee: float | None,
    belief_hold: float,
    bells: Array,
    evidence: Array,
    transition: Array,
    first_belief: Array,
    values: Array,
    horizon_weights: Array,
) -> Array:
    """Update `beliefs[row]`, and return the actions' probabilities `[rows, actions]`.

    The lead is seen as in `delayed`, from one of `views`, for each of which `evidence` has weights.
    Its own speed a driver feels at once. While the lead is unseen, the belief keeps the share
    `belief_hold` of what it was.
    """
    plan = inference.Plan(evidence, transition, first_belief, values, horizon_weights)
    chances = np.empty((len(seats), bells.shape[1]), np.float32)
    for row in range(len(seats)):
        seat, speed, seen = seats[row], observations[row].speed, delayed[row]
        seat.acceleration = (speed - seat.speed) * np.float32(RATE) if clocks[row].step else 0
        seat.speed, predicted = speed, first_belief
        if clocks[row].step:
            executed = _executed(seat.acceleration, bells)
            predicted = inference.predict(np, plan, beliefs[row], executed)
        readings = seen.gap * seat.gap_scale, seen.relative_speed, seen.inverse_tau, speed
        perceived = features.warped(np, readings, knee)
        logs = inference.log_evidence(np, evidence[views[row]], perceived)
        belief = inference.infer(np, predicted, logs)
        if views[row] == UNSEEN:
            for state in range(len(belief)):
                belief[state] += belief_hold * (beliefs[row, state] - belief[state])
        policy = inference.policy(np, plan, belief)
        for state in range(len(belief)):
            beliefs[row, state] = belief[state]
        for action in range(len(policy)):
            chances[row, action] = policy[action]
    return chances


@kernel
def views_of(delayed: Array, clocks: Array, delays: Array) -> Array:
    """From where each row saw the lead. The first reading is exact."""
    views = np.full(len(delayed), EXACT)
    for row in range(len(delayed)):
        if clocks[row].step > delays[row]:
            views[row] = int(delayed[row].gaze) if delayed[row].seen else UNSEEN
    return views


@kernel
def press(seats: Array, wanted: Array, lag: float) -> Array:
    """The acceleration (m/s²) that each row's foot gives."""
    pressed = np.empty(len(seats))
    for row in range(len(seats)):
        seat = seats[row]
        pressed[row] = body.press(np, seat.acceleration, wanted[row], lag, seat.braking_limit)
    return pressed
