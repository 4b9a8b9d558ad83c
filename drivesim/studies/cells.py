"""The cells of a sweep, one for each condition: driving them, and storing them to resume later."""

import hashlib
import inspect
import json
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from drivesim.core.errors import DrivesimError
from drivesim.core.progress import progress_bar
from drivesim.core.source import module_digest, package_digest
from drivesim.core.types import Ints
from drivesim.data.files import read_versioned, write_json
from drivesim.evaluation.episodes.comparison import Comparison
from drivesim.evaluation.episodes.workers import Workers
from drivesim.evaluation.notes import Note
from drivesim.evaluation.scoring.scores import Scores
from drivesim.evaluation.summary import collect

_VERSION = 4


@dataclass
class Cell:
    """What a sweep keeps of one condition.

    Attributes:
        report: The report that `evaluate` gives for the condition.
        notes: The report's notes, each with its kind.
        glance_counts: Counts of each agent's glances, `[targets, length in steps]`.
        scores: Each agent's scores, from which contrasts are made.
    """

    report: dict[str, Any]
    notes: Sequence[Note]
    glance_counts: dict[str, Ints]
    scores: dict[str, Scores]

    def write(self, file: Path) -> None:
        """Store the cell as JSON."""
        content = {
            "format": "drivesim-cell",
            "version": _VERSION,
            "report": self.report,
            "notes": self.notes,
            "glance_counts": {agent: x.tolist() for agent, x in self.glance_counts.items()},
            "scores": {agent: scores.stored() for agent, scores in self.scores.items()},
        }
        write_json(file, content, indent=None)

    @classmethod
    def read(cls, file: Path, comparison: Comparison) -> Cell | None:
        """The cell that was stored for a comparison, or None if its file is missing or damaged."""
        try:
            content = read_versioned(file, "cell", _VERSION)
            stored_scores = content["scores"].items()
            return cls(
                content["report"],
                [Note(*note) for note in content["notes"]],
                {agent: np.array(counts) for agent, counts in content["glance_counts"].items()},
                {agent: Scores.restored(x, comparison.grouping) for agent, x in stored_scores},
            )
        except DrivesimError, KeyError, TypeError, ValueError:
            return None


def _file_name(comparison: Comparison) -> str | None:
    """A digest of all that decides a cell, or None if a user's code makes that unknowable."""
    settings = comparison.settings
    participants = [
        (name, participant.agent.fingerprint(), participant.settings.describe())
        for name, participant in comparison.participants.items()
    ]
    if settings.runs_user_code or any(fingerprint is None for _, fingerprint, _ in participants):
        return None
    inputs = {
        "code": [package_digest(), module_digest(Path(inspect.getfile(type(settings))))],
        "participants": participants,
        "settings": [settings.describe(), sorted(settings.model_fields_set)],
        "data": settings.data and settings.data.digest,
        "episodes": [comparison.seed, comparison.episodes],
    }
    digest = hashlib.sha256(json.dumps(inputs, sort_keys=True).encode()).hexdigest()
    return f"{digest[:24]}.json"


def run_cells(
    comparisons: Sequence[Comparison],
    folder: Path | None,
    pool: Workers,
    *,
    progress: bool,
    with_scores: bool,
) -> list[Cell]:
    """The cell of each comparison.

    Args:
        comparisons: One for each condition.
        folder: The sweep's folder. Each finished cell is stored there at once, and reused later.
        pool: The workers that drive the cells which are not stored.
        progress: Show a progress bar.
        with_scores: Keep the scores in memory. They are large, and only contrasts need them.
    """
    files: dict[int, Path] = {}
    cells: dict[int, Cell] = {}

    def keep(number: int, cell: Cell) -> None:
        if not with_scores:
            cell.scores = {}
        cells[number] = cell

    for number, comparison in enumerate(comparisons):
        if folder is not None and (name := _file_name(comparison)) is not None:
            files[number] = folder / "cells" / name
            if (stored := Cell.read(files[number], comparison)) is not None:
                keep(number, stored)

    pending = {number: one for number, one in enumerate(comparisons) if number not in cells}
    work = sum(comparison.drive_count for comparison in pending.values())
    # One stream for all cells keeps every core busy, even when each cell is a single batch.
    batches = chain.from_iterable(one.batches(fresh=True) for one in pending.values())
    outcomes = pool.run(batches)
    label = f"driving {len(pending)} of {len(comparisons)} cells"
    with progress_bar(label, work, progress) as advance:
        for number, comparison in pending.items():
            result = collect(comparison, outcomes, lambda _, outcome: advance(outcome.episodes))
            cell = Cell(result.report, result.notes, result.glance_counts, dict(result.scores))
            if number in files:
                cell.write(files[number])
            keep(number, cell)
            comparison.participants.clear()  # This frees the cell's tables.
    return [cells[number] for number in range(len(comparisons))]
