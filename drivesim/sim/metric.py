"""The declaration of a metric, which is one row of a result's table."""

import math
from enum import IntEnum, StrEnum
from typing import Literal, NamedTuple

SHARE = "share"
"""The unit of a metric that runs from 0 to 1, and is printed in per cent."""


class Group(StrEnum):
    """The headings that the metrics stand under, in the order of the tables."""

    CRASHES = "Crashes and injuries"
    ASSISTANCE = "Assistance"
    PLATOON = "Traffic flow"
    LANE = "Lane keeping"
    FOLLOWING = "Car following"
    REALISM = "Likeness to the recorded people"
    GLANCES = "Glances"
    TASK = "The task, and NHTSA's criteria"
    OTHER = "Other metrics"
    REWARD = "Reward"


class Rank(IntEnum):
    """A metric's claim to be among the few that a result leads with. The lowest comes first."""

    ANSWER = 1  # It exists only in a run that was set up to find it, such as crashes avoided.
    OUTCOME = 2  # It says how safely the drives went.
    BEHAVIOUR = 3  # It describes the driving, and leads if there is room.
    DETAIL = 4  # It is shown only under its heading.


class Metric(NamedTuple):
    """How a measure of each episode is summarised over the episodes.

    Attributes:
        label: What the tables call the metric. It must make sense without its heading.
        unit: An SI unit, or `SHARE`.
        how: The kind of summary. A "rate" is the share of episodes in which a flag is set, and a
            "ratio" is the sum of one measure over the sum of another.
        column: The measure that is summarised.
        signed: Whether the metric can be negative.
        most: The highest value that the metric can take.
        rare: For a mean of rare events, what one event adds to its episode's measure. The interval
            allows for one such event that was not seen.
        rare_at_most: A measure whose highest value in a run limits `rare`. A car that starts at
            5 m/s is not expected to crash at 10.
        per: For a ratio, the measure in the denominator.
        scale: For a ratio, a factor on the result.
        is_risk: For a mean, whether two conditions are also compared by their ratio.
        meaning: One or two plain sentences that define the metric for a report's reader.
        group: The heading that the metric stands under: a `Group`, or any text.
        rank: Whether a result leads with the metric.
        noun: What a sentence calls the metric, as in "the collision rate" (was 2%). By default,
            the label.
    """

    label: str
    unit: str
    how: Literal["mean", "rate", "ratio", "median", "iqm", "glances", "derived"]
    column: str = ""
    signed: bool = False
    most: float = math.inf
    rare: float = 0.0
    per: str = ""
    scale: float = 1.0
    rare_at_most: str = ""
    is_risk: bool = False
    meaning: str = ""
    group: str = Group.OTHER
    rank: Rank = Rank.BEHAVIOUR
    noun: str = ""

    @property
    def bounds(self) -> tuple[float, float]:
        """The lowest and the highest value that the metric can take."""
        if self.signed:
            return -math.inf, self.most
        return (0, 1) if self.unit == SHARE else (0, self.most)
