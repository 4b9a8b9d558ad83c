"""`fit`: from recordings to a model file."""

import math
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from drivesim import __version__
from drivesim.agents.loading import load_agent
from drivesim.drive import CAR_FOLLOWING, LANE_KEEPING
from drivesim.envs.simulation import check_seed
from drivesim.errors import DrivesimError, require_extra, unknown
from drivesim.files import PathLike, check_not_input, check_output
from drivesim.fitting.following_data import split_windows
from drivesim.fitting.job import Fitted, Job, plain
from drivesim.models import Model
from drivesim.recordings.dataset import Dataset

MODELS = ("slqg", "aida", "aida-map", "idm", "bc-mlp", "bc-rnn")
METHODS = ("regression", "guessed-sensors", "fixed-policy", "steering", "joint")
"""SLQG's estimation methods, in the order of the paper's numbers."""


def _method_name(method: str | int | None) -> str:
    names = {str(number): name for number, name in enumerate(METHODS, 1)} | {
        name: name for name in METHODS
    }
    if method is not None and str(method) not in names:
        raise unknown("method", method, METHODS)
    return "joint" if method is None else names[str(method)]


def _fit_follower(model: str, job: Job, data: Dataset) -> Fitted:
    windows = split_windows(data, job.rng)
    if model == "idm":
        from drivesim.fitting import idm

        return idm.fit(job, *windows)
    from drivesim.fitting import aida, aida_tuning, cloning  # these load JAX

    estimators: dict[str, Any] = {
        "aida": aida_tuning.fit,
        "aida-map": aida.fit,
        "bc-mlp": partial(cloning.fit, recurrent=False),
        "bc-rnn": partial(cloning.fit, recurrent=True),
    }
    return estimators[model](job, *windows)


def fit(
    model: str,
    recordings: Any,
    out: PathLike | None = None,
    *,
    method: str | int | None = None,
    seed: int = 0,
    effort: float = 1.0,
    progress: bool = False,
) -> Model:
    """Fit a driver to one or more recordings (files or DataFrames), and write it to `out`.

    `method` is for `slqg`. `effort` multiplies the number of optimiser steps. The result can be
    given to `evaluate` or `load_agent` as it is; its `fitted_with` holds the fit's report.
    """
    if model not in MODELS:
        raise unknown("model", model, MODELS)
    if method is not None and model != "slqg":
        raise DrivesimError(f"method is for slqg; {model} has only one")
    if not (math.isfinite(effort) and 0 < effort <= 100):
        raise DrivesimError(f"effort must be above 0 and at most 100, not {effort}")
    method, job = (
        _method_name(method),
        Job(np.random.default_rng(check_seed(seed)), effort, progress),
    )
    sources = (
        list(recordings)
        if isinstance(recordings, Sequence) and not isinstance(recordings, str)
        else [recordings]
    )
    if not sources:
        raise DrivesimError("a fit needs at least one recording")
    if out is not None:
        if check_output(out).suffix.lower() in (".zip", ".py", ".csv", ".parquet"):
            raise DrivesimError(f"{out}: a model file is JSON; name it, say, {Path(out).stem}.json")
        check_not_input(out, *sources)
    if model != "idm":
        require_extra("fit", f"fitting {model}")

    parts = [
        Dataset.of(source, LANE_KEEPING if model == "slqg" else CAR_FOLLOWING) for source in sources
    ]
    for part in parts:
        part.require_follower()
    if model == "slqg":
        from drivesim.fitting import slqg

        fitted = slqg.fit(job, Dataset.joined(parts), method)
    else:
        fitted = _fit_follower(model, job, Dataset.joined(parts))

    data = [
        {"file": Path(part.source).name, "episodes": len(part.names), "steps": part.lengths.sum()}
        for part in parts
    ]
    about = {"model": model, "data": data, "seed": seed, "effort": effort, "drivesim": __version__}
    kind = "slqg-regression" if method == "regression" else model.removesuffix("-map")
    result = Model(
        kind, plain(fitted.parameters), plain(fitted.ranges), plain(about | fitted.report)
    )
    load_agent(result)  # refuses parameters that are not finite
    if out is not None:
        result.save(out)
    return result
