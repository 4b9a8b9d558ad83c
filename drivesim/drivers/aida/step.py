"""One step of AIDA's mind. Driving runs it in a kernel, and fitting differentiates it with JAX."""

from typing import Any

from drivesim.core.arrays import blended, softmax
from drivesim.core.compiled import formula
from drivesim.core.types import Floats, Namespace
from drivesim.drivers.aida import body, inference
from drivesim.drivers.aida.body import Habits, Mood, Sight, Traits
from drivesim.drivers.following import features, mixture


@formula
def think[N: (float, Floats)](
    xp: Namespace,
    sums: Any,
    habits: Habits,
    traits: Traits[N],
    plan: inference.Plan,
    bells: Floats,
    belief: Floats,
    mood: Mood[N],
    sight: Sight[N],
    is_first: Any,
    hold: Any,
) -> tuple[Floats, Mood[N], Floats]:
    """Perceive, infer the state and score the actions.

    Args:
        xp: The array library, for arithmetic on single numbers.
        sums: The same library for sums over states, or in a kernel a `rows.Scratch`.
        habits: The model's constants.
        traits: This driver's constants.
        plan: The model's tables.
        bells: The discrete actions, as `mixture.bells` gives them.
        belief: The probabilities of the states after the last step.
        mood: The mood after the last step.
        sight: What the driver sees and feels.
        is_first: Whether this is an episode's first step.
        hold: The share of the last belief that is kept as it was.

    Returns:
        The new belief, the new mood, and the probabilities of the actions.
    """
    # The state moves with what the car did, whoever worked the pedals.
    executed = softmax(sums, mixture.log_bells(sums, bells, sight.acceleration))
    predicted = inference.predict(sums, plan, belief, executed)
    predicted = blended(sums, predicted, plan.first_belief, is_first)

    mood = body.next_mood(habits, traits, mood, sight)
    perceived = features.warped(xp, body.as_perceived(habits, traits, mood, sight), habits.knee)
    evidence = inference.log_evidence(sums, plan.evidence, perceived)
    belief = blended(sums, inference.infer(sums, predicted, evidence), belief, hold)
    return belief, mood, inference.policy(sums, plan, belief)
