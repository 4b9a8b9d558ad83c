"""`fit`: from recordings to a model file."""

import logging
import math
from dataclasses import replace
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np

from drivesim import __version__
from drivesim.agents.registry import Driver, drivers
from drivesim.envs.simulation import check_seed
from drivesim.errors import DrivesimError, require_extra, unknown
from drivesim.evaluation.measure import measures_for
from drivesim.files import TABLE_SUFFIXES, PathLike
from drivesim.fitting.check import check_model
from drivesim.fitting.job import Job, plain
from drivesim.models import Model
from drivesim.outputs import Outputs
from drivesim.recordings.dataset import Dataset


def fittable() -> dict[str, Driver]:
    """The drivers that have a fit, by name."""
    return {name: driver for name, driver in drivers().items() if driver.fit}


def _method(driver: Driver, given: str | int | None) -> str:
    """A method's name, from itself or from its number."""
    if given is None:
        return driver.methods[-1] if driver.methods else ""
    if not driver.methods:
        raise DrivesimError(f"{driver.name} has only one method")
    numbered = {str(number): name for number, name in enumerate(driver.methods, 1)}
    if (name := numbered.get(str(given), str(given))) not in driver.methods:
        raise unknown("method", given, driver.methods)
    return name


def fit(
    model: str,
    recordings: Any,
    out: PathLike | None = None,
    *,
    method: str | int | None = None,
    seed: int = 0,
    effort: float = 1.0,
    force: bool = False,
    progress: bool = False,
    **road: Any,
) -> Model:
    """Fit a driver to recordings, then drive it through them to see whether it is any good.

    Args:
        model: The name of a driver that has a fit; `drivesim list` marks them.
        recordings: A file or a DataFrame, or a list of them.
        out: The model file to write (JSON).
        method: For a driver with several estimators, one's name or number.
        seed: Decides the held-out data and the optimiser's draws.
        effort: A factor on the number of optimiser steps.
        force: Replace a file that drivesim did not write.
        progress: Show progress bars.
        **road: What the recordings cannot tell, in SI units, as in `lane_width=3.5`.

    Returns:
        The model. Its `fitted_with` has the `check` against the people, and any `warnings`.

    Example:
        model = drivesim.fit("idm", "following.csv", "mine.json")
        print(drivesim.evaluate("car-following", model, data="other.csv"))
    """
    if model not in fittable():
        raise unknown("model", model, fittable())
    driver = drivers()[model]
    if not (math.isfinite(effort) and 0 < effort <= 100):
        raise DrivesimError(f"effort must be above 0 and at most 100, not {effort}")
    job = Job(
        np.random.default_rng(check_seed(seed)), effort, progress, model, _method(driver, method)
    )
    sources = list(recordings) if isinstance(recordings, list | tuple) else [recordings]
    if not sources:
        raise DrivesimError("a fit needs at least one recording")
    if out is not None:
        if Path(out).suffix.lower() in (".zip", ".py", *TABLE_SUFFIXES):
            raise DrivesimError(f"{out}: a model file is JSON; name it, say, {Path(out).stem}.json")
        Outputs(sources, force=force).file(out)
    if driver.extra:
        require_extra(driver.extra, f"fitting {model}")

    parts = [Dataset.of(source, driver.agent.scenario) for source in sources]
    for part in parts:
        part.require_whole()
    data = Dataset.joined(parts)
    job = replace(job, road=measures_for(data, road).settings.given())
    fitted = resolve_name(str(driver.fit))(job, data)

    files = [
        {"file": Path(part.source).name, "episodes": len(part.names), "steps": part.lengths.sum()}
        for part in parts
    ]
    about = {"model": model, "data": files, "seed": seed, "effort": effort, "drivesim": __version__}
    result = Model(fitted.kind, plain(fitted.parameters), plain(fitted.ranges))
    check, warnings = check_model(result, fitted, data, job)
    findings = {"on_bounds": list(fitted.on_bounds), "check": check, "warnings": warnings}
    result = replace(result, fitted_with=plain(about | fitted.report | findings))
    for warning in warnings:
        logging.getLogger("drivesim").warning("Warning: %s", warning)
    if out is not None:
        result.save(out)
    return result
