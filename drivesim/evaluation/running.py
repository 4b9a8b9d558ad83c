"""Running one trial from start to result."""

from contextlib import ExitStack
from typing import Any

from drivesim.evaluation.collection import collect
from drivesim.evaluation.outcome import Outcome
from drivesim.evaluation.result import Result
from drivesim.evaluation.trial import Trial
from drivesim.evaluation.workers import Workers
from drivesim.files import PathLike
from drivesim.progress import progress_bar


def run_trial(
    trial: Trial,
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    trajectories: PathLike | None = None,
    progress: bool = False,
) -> Result:
    with ExitStack() as stack:
        if trajectories is not None:
            from drivesim.recordings.writing import (
                table_writer,
                with_labels,
            )  # pyarrow is slow to load

            append = stack.enter_context(table_writer(trajectories))
        pool = stack.enter_context(Workers(workers, scheduler))
        advance = stack.enter_context(
            progress_bar("driving", trial.episodes * len(trial.entrants), progress)
        )

        def on_block(name: str, outcome: Outcome) -> None:
            advance(len(outcome.columns["return"]))
            if (steps := outcome.trajectories) is not None:
                columns: dict[str, Any] = {"episode": steps["episode"]}
                if len(trial.names) > 1:
                    columns["driver"] = [name] * len(steps["episode"])
                append(with_labels(columns | steps))

        blocks = trial.blocks(trajectories=trajectories is not None, fresh=scheduler is not None)
        return collect(trial, pool.run(blocks), on_block)
