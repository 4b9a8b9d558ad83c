"""How severe a rear-end crash is: each car's change of speed, and its driver's risk of injury."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field
from scipy.special import expit

from drivesim.core.types import Array, Floats
from drivesim.sim.metric import SHARE, Group, Metric, Rank
from drivesim.sim.values import RISING, Place

Logistic = tuple[float, Annotated[float, Field(gt=0)]]
"""The a and b (s/m) of the risk 1 / (1 + exp(−a − b·Δv))."""

RiskKnots = Annotated[list[tuple[Place, Annotated[float, Field(ge=0, le=1)]]], RISING]
"""Pairs of a Δv (m/s) and a risk. The risk is linear between them, and constant outside them."""

Curve = Logistic | RiskKnots
Occupant = Literal["follower", "lead"]
Curves = Literal["mais2", "mais3"] | dict[Occupant, Curve]

# The follower has a frontal impact and the lead a rear one. These are probably the curves of Wang
# (2022, NHTSA), but they were read second-hand.
PUBLISHED: dict[str, dict[Occupant, Curve]] = {
    "mais2": {"follower": (-4.9429, 0.3188), "lead": (-6.1818, 0.3315)},
    "mais3": {"follower": (-6.9774, 0.3624), "lead": (-8.0329, 0.4011)},
}

_RARE_CRASH = 0.05  # The risk of injury in a crash that was too rare to be seen.


def _delta_v(car: str, column: str, rank: Rank) -> Metric:
    return Metric(
        f"Delta-v of the {car} in the crashes, mean",
        "m/s",
        "mean",
        column,
        rare=5,
        rare_at_most="start_speed",
        meaning=f"How much the crash changes the {car}'s speed, if the two cars do not rebound. It "
        "is the impact speed times the other car's share of the two masses.",
        group=Group.CRASHES,
        rank=rank,
        noun=f"the {car}'s mean delta-v",
    )


def _risk(whose: str, column: str, rank: Rank) -> Metric:
    return Metric(
        f"Risk of injury in {whose}, per episode",
        SHARE,
        "mean",
        column,
        rare=_RARE_CRASH,
        is_risk=True,
        meaning=f"The chance that a rear-end crash injures the driver of {whose}, averaged over "
        "all episodes. By default an injury is one of MAIS 2 or worse, such as a broken bone.",
        group=Group.CRASHES,
        rank=rank,
        noun=f"the risk of injury in {whose}",
    )


METRICS = {
    "injury_risk": _risk("either car", "injury_risk", Rank.OUTCOME),
    "follower_injury_risk": _risk("the follower", "follower_injury_risk", Rank.DETAIL),
    "lead_injury_risk": _risk("the lead", "lead_injury_risk", Rank.DETAIL),
    "delta_v": _delta_v("follower", "delta_v", Rank.BEHAVIOUR),
    "lead_delta_v": _delta_v("lead", "lead_delta_v", Rank.DETAIL),
}


def risk(curve: Curve, delta_v: Floats) -> Floats:
    """The chance of an injury at each Δv (m/s). It is 0 where Δv is NaN, for no crash."""
    if isinstance(curve, list):
        chances = np.interp(delta_v, *np.array(curve).T)
    else:
        chances = expit(curve[0] + curve[1] * delta_v)
    return np.where(np.isnan(delta_v), 0.0, chances)


def severity(
    impact_speed: Floats, mass: Floats, lead_mass: Floats, curves: Curves
) -> dict[str, Array]:
    """The measures behind `METRICS`, from each episode's impact speed (m/s) and masses (kg)."""
    chosen = PUBLISHED[curves] if isinstance(curves, str) else PUBLISHED["mais2"] | curves
    delta_v = impact_speed * lead_mass / (mass + lead_mass)
    lead_delta_v = impact_speed - delta_v
    in_follower, in_lead = risk(chosen["follower"], delta_v), risk(chosen["lead"], lead_delta_v)
    return {
        "delta_v": delta_v,
        "lead_delta_v": lead_delta_v,
        "injury_risk": in_follower + in_lead - in_follower * in_lead,
        "follower_injury_risk": in_follower,
        "lead_injury_risk": in_lead,
    }
