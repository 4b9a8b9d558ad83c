"""AIDA's settings."""

from typing import Any, Literal

from drivesim.core import rows
from drivesim.core.checked import number, setting
from drivesim.core.longitudinal import MAX_BRAKING
from drivesim.drivers.aida import inference
from drivesim.drivers.following import delay
from drivesim.drivers.following.follower import FollowerOptions


def _headway(meaning: str) -> Any:
    return setting(None, meaning, "seconds from 0.5 to 4, or none", ge=0.5, le=4)


class AidaOptions(FollowerOptions):
    """AIDA's settings. The defaults are those of the publication; a model file brings its own."""

    horizon: int = number(..., "length of its longest plan", "steps", 1, inference.LONGEST_HORIZON)
    discount: float = number(1.0, "weight of each later step of a plan", "", 0, 1)
    ambiguity_weight: float = number(
        1.0, "weight of a state's entropy in the expected free energy", "", 0, 10
    )
    negligible: float = number(
        rows.ROUNDING, "weight below which a term is left out of its sums", "", 0, 0.001
    )

    sight: Literal["readings", "optical"] = setting(
        "readings",
        "whether it acts on the observation, or on a person's optical belief about the lead",
        "readings or optical",
    )
    reaction_time: float = number(
        0.0, "delay with which it sees the lead", "seconds", 0, delay.LONGEST
    )
    anticipation: float = number(
        0.0, "how far ahead it carries the lead's believed acceleration", "seconds", 0, 3
    )
    room_for_doubt: float = number(
        0.0, "share by which its gap grows with its doubt about the lead's speed", "s/m", 0, 5
    )
    belief_hold: float = number(
        0.0, "share of its belief that it keeps at each step without a reading", "", 0, 1
    )

    pedal_lag: float = number(0.0, "time constant of the foot", "seconds", 0, 2)
    braking_limit: float = number(MAX_BRAKING, "hardest braking", "m/s²", 1, MAX_BRAKING)
    wariness: float = number(
        0.0, "how much sooner a lower braking limit makes it brake", "an exponent", 0, 2
    )

    preferred_headway: float | None = _headway("the headway that it seeks in every case")
    usual_headway: float | None = _headway(
        "the headway that it seeks unless a recording or the setting headway gives one"
    )
    headway_habit: float = number(
        0.0, "how far it takes the headway at the start for its own", "", 0, 1
    )
    settling_time: float = number(
        0.0, "time constant with which its headway goes from the start's to its own", "s", 0, 600
    )

    spread: float = number(
        0.0,
        "how much drivers differ, where 0 makes them all alike",
        "a factor on the three spreads",
        0,
        3,
    )
    headway_spread: float = number(
        0.45, "how drivers differ in headway", "an SD of logarithms", 0, 1
    )
    reaction_spread: float = number(
        0.4, "how drivers differ in reaction time", "an SD of logarithms", 0, 1
    )
    braking_spread: float = number(
        1.7, "how drivers differ in their hardest braking", "an SD in m/s²", 0, 3
    )
