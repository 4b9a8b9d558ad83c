"""Running one comparison from start to result."""

from contextlib import ExitStack
from typing import Any

from drivesim.core.progress import progress_bar
from drivesim.data.files import PathLike
from drivesim.evaluation.episodes.comparison import Comparison
from drivesim.evaluation.episodes.workers import Workers
from drivesim.evaluation.result import Result
from drivesim.evaluation.scoring.outcome import Outcome
from drivesim.evaluation.storing.demonstrations import dataset_writer
from drivesim.evaluation.summary import collect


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
    """Drive all episodes on the given workers, and stream their steps to the files."""
    with ExitStack() as stack:
        if trajectories is not None:
            from drivesim.data.recordings.writing import (  # pyarrow is slow to load
                table_writer,
                with_labels,
            )

            append = stack.enter_context(table_writer(trajectories))
        if minari is not None:
            teach = stack.enter_context(dataset_writer(minari, comparison, scaled))
        pool = stack.enter_context(Workers(workers, scheduler))
        advance = stack.enter_context(
            progress_bar("driving", comparison.episodes * len(comparison.participants), progress)
        )

        def on_batch(name: str, outcome: Outcome) -> None:
            advance(len(outcome.columns["return"]))
            if outcome.lessons:
                teach(outcome.lessons)
            if (steps := outcome.trajectories) is not None:
                columns: dict[str, Any] = {"episode": steps["episode"]}
                if len(comparison.names) > 1:
                    columns["driver"] = [name] * len(steps["episode"])
                append(with_labels(columns | steps))

        batches = comparison.batches(
            trajectories=trajectories is not None, fresh=scheduler is not None
        )
        return collect(comparison, pool.run(batches), on_batch)
