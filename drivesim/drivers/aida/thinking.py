"""One step of AIDA for each row of a batch: perceive, infer the state, and score the actions."""

from typing import Any

import numpy as np

from drivesim.core import rows
from drivesim.core.arrays import softmax
from drivesim.core.compiled import Array, formula, kernel, slicing_formula, step_kernel
from drivesim.core.gaze import TARGETS
from drivesim.drivers.aida import body, inference
from drivesim.drivers.following import features, mixture
from drivesim.drivers.following.timing import RATE

UNSEEN, EXACT = len(TARGETS), len(TARGETS) + 1
"""The views of the lead, after those from each glance target."""


class Seat:
    """What a row's driver is like, and what they last felt."""

    gap_scale: np.float32  # perceived gap over true gap
    own_gap_scale: np.float32  # the one that they settle on
    alarm: np.float32  # perceived closing speed over the true one
    speed: np.float32  # m/s
    acceleration: np.float32  # m/s²
    braking_limit: float  # m/s²


@formula
def _executed(xp: Any, acceleration: float, bells: Array) -> Array:
    """How likely each action is to have given this acceleration."""
    logs = rows.vector(xp, bells.shape[1])
    for n in range(len(logs)):
        logs[n] = mixture.log_bell(acceleration, bells[0, n], bells[1, n], bells[2, n])
    return softmax(xp, logs)


@slicing_formula
def _think(
    xp: Any,
    chances: Array,
    seats: Array,
    beliefs: Array,
    clocks: Array,
    observations: Array,
    delayed: Array,
    views: Array,
    knee: float | None,
    belief_hold: float,
    settling: float,
    bells: Array,
    evidence: Array,
    transition: Array,
    first_belief: Array,
    values: Array,
    horizon_weights: Array,
) -> None:
    """Update `beliefs[row]`, and put the actions' probabilities into `chances[row]`.

    The lead is seen as in `delayed`, from one of `views`, for each of which `evidence` has weights.
    Its own speed a driver feels at once. While the lead is unseen, the belief keeps the share
    `belief_hold` of what it was. Each step takes a driver the share `settling` of the way
    to their own headway.
    """
    plan = inference.Plan(evidence, transition, first_belief, values, horizon_weights)
    for row in range(len(seats)):
        rows.clear(xp)
        seat, speed, seen = seats[row], observations[row].speed, delayed[row]
        seat.acceleration = (speed - seat.speed) * np.float32(RATE) if clocks[row].step else 0
        seat.speed, predicted = speed, first_belief
        if clocks[row].step:
            executed = _executed(xp, seat.acceleration, bells)
            predicted = inference.predict(xp, plan, beliefs[row], executed)
        seat.gap_scale += settling * (seat.own_gap_scale - seat.gap_scale)
        readings = seen.gap, seen.relative_speed, seen.inverse_tau, speed
        felt = body.as_perceived(readings, seat.gap_scale, seat.alarm)
        perceived = features.warped(np, felt, knee)
        logs = inference.log_evidence(xp, evidence[views[row]], perceived)
        belief = inference.infer(xp, predicted, logs)
        if views[row] == UNSEEN:
            for state in range(len(belief)):
                belief[state] += belief_hold * (beliefs[row, state] - belief[state])
        policy = inference.policy(xp, plan, belief)
        for state in range(len(belief)):
            beliefs[row, state] = belief[state]
        for action in range(len(policy)):
            chances[row, action] = policy[action]


@step_kernel
def think(*arguments: Any) -> None:
    """Call `_think` with arrays whose references need no counting."""
    _think(*arguments)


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
