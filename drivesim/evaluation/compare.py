"""Running one comparison from its start to its result."""

from collections.abc import Mapping
from contextlib import ExitStack
from typing import Any

from drivesim.core.progress import progress_bar
from drivesim.core.types import Array
from drivesim.data.files import PathLike
from drivesim.evaluation.episodes.comparison import Comparison
from drivesim.evaluation.episodes.workers import Workers
from drivesim.evaluation.result import Result
from drivesim.evaluation.scoring.outcome import Outcome
from drivesim.evaluation.storing.demonstrations import dataset_writer
from drivesim.evaluation.summary import collect


def _with_driver(steps: Mapping[str, Array], name: str) -> dict[str, Any]:
    """Tidy columns with an agent's name as their `driver`, which follows the `episode`."""
    return {"episode": steps["episode"], "driver": [name] * len(steps["episode"]), **steps}


def run_comparison(
    comparison: Comparison,
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    trajectories: PathLike | None = None,
    minari: str | None = None,
    scaled: bool = False,
    progress: bool = False,
) -> Result:
    """Drive all episodes, and stream their steps to any files. The arguments are `evaluate`'s."""
    with ExitStack() as stack:
        if trajectories is not None:
            # pyarrow is slow to load.
            from drivesim.data.recordings.writing import table_writer, with_labels

            write_steps = stack.enter_context(table_writer(trajectories))
        if minari is not None:
            write_demonstrations = stack.enter_context(dataset_writer(minari, comparison, scaled))
        pool = stack.enter_context(Workers(workers, scheduler))
        advance = stack.enter_context(progress_bar("driving", comparison.drive_count, progress))

        def on_batch(name: str, outcome: Outcome) -> None:
            advance(outcome.episodes)
            if outcome.demonstrations:
                write_demonstrations(outcome.demonstrations)
            if (steps := outcome.trajectories) is not None:
                has_several_agents = len(comparison.names) > 1
                write_steps(with_labels(_with_driver(steps, name) if has_several_agents else steps))

        batches = comparison.batches(
            trajectories=trajectories is not None, fresh=scheduler is not None
        )
        return collect(comparison, pool.run(batches), on_batch)
