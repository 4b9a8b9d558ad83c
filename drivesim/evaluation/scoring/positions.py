"""A platoon's measures by position, with intervals over the episodes."""

from collections.abc import Mapping

import numpy as np

from drivesim.core.types import Floats
from drivesim.evaluation.scoring import statistics
from drivesim.evaluation.scoring.statistics import Estimate, Grouping


def by_position(measures: Mapping[str, Floats], grouping: Grouping) -> dict[str, list[Estimate]]:
    """The mean at each position, from measures `[episodes, positions]` that may be NaN."""

    def estimate(values: Floats) -> Estimate:
        replicates, units = statistics.mean(values, grouping), grouping.contributing(values)
        return statistics.interval(replicates, units, (0, np.inf))

    return {name: [estimate(column) for column in table.T] for name, table in measures.items()}
