"""The columns that have one value for a whole episode: its weight, the masses and the start."""

import pandas as pd

from drivesim.data.recordings.layout import HEAVIEST, LIGHTEST, MASSES, STARTS
from drivesim.data.recordings.samples import Samples

_LIMITS = {
    **dict.fromkeys(MASSES, (LIGHTEST, HEAVIEST, "kg")),
    "start_speed": (0.0, 70.0, "m/s"),
    "start_gap": (0.01, 1000.0, "m"),
}


def take_starts(samples: Samples) -> None:
    """Take a `speed` and a `gap` with one value in each episode for the follower's start.

    A follower who really holds both must have the lead's speed in every row, and stays a follower.
    """
    frame, follower = samples.frame, ["speed", "gap"]
    if set(samples.measured) != {*follower, "lead_speed"}:
        return
    if frame.groupby(samples["episode"])[follower].nunique().max(axis=None) > 1:
        return
    given = frame[follower].notna().all(axis=1)
    is_first_row_only = given.groupby(samples["episode"]).sum().max() <= 1
    lead_varies = frame["lead_speed"].groupby(samples["episode"]).nunique().max() > 1
    if is_first_row_only or lead_varies:
        samples.frame = frame.rename(columns=dict(zip(follower, STARTS, strict=True)))
        samples.derived_from |= dict(zip(STARTS, follower, strict=True))
        samples.remarks.append("took speed and gap for the follower's start, as they never change")


def settle_constants(samples: Samples) -> None:
    """Check each episode's constants, and write them into all of its rows.

    A mass or a start may stand in just one row of an episode, or in none. A weight must be in all.
    """
    for name in filter(samples.has, ("weight", *MASSES, *STARTS)):
        values = samples.frame[name].astype(float)
        if name == "weight":
            _check_weights(samples, values)
        else:
            _check_limits(samples, name, values)
        first = values.groupby(samples["episode"]).transform("first")
        differs = (values - first).abs() > 1e-9 * first.abs()
        if differs.any():
            at = int(differs.argmax())
            raise samples.fault(
                name,
                at,
                f"the {name} of episode {samples.frame['episode'].iloc[at]} changes from "
                f"{first.iloc[at]:g} to {values.iloc[at]:g}, but must be constant within an "
                f"episode; to do without it, add --column {name}=",
            )
        samples.frame[name] = first


def _check_weights(samples: Samples, weights: pd.Series) -> None:
    if weights.isna().any():
        problem = "the weight is missing; every row needs the weight of its episode"
        raise samples.fault("weight", int(weights.isna().argmax()), problem)
    if (weights < 0).any():
        at = int((weights < 0).argmax())
        raise samples.fault(
            "weight", at, f"a weight cannot be negative, as {weights.iloc[at]:g} is"
        )
    if not weights.any():
        raise samples.fault("weight", 0, "every weight is 0, so no episode would count")


def _check_limits(samples: Samples, name: str, values: pd.Series) -> None:
    low, high, unit = _LIMITS[name]
    beyond = (values < low) | (values > high)
    if beyond.any():
        at = int(beyond.argmax())
        column = samples.derived_from.get(name, name)
        raise samples.fault(
            name,
            at,
            f"{values.iloc[at]:g} {unit} is not from {low:g} to {high:g}; if the unit differs, add "
            f"--unit {column}=UNIT",
        )
