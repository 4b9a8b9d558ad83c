"""`fit`: from recordings to a model file."""

import inspect
import logging
import math
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np

from drivesim.core.counts import check_seed
from drivesim.core.errors import DrivesimError, require_extra, unknown
from drivesim.core.registry import provided
from drivesim.core.user_code import UserCode, import_reference
from drivesim.core.version import __version__
from drivesim.data.files import TABLE_SUFFIXES, PathLike
from drivesim.data.models import OWN, Model
from drivesim.data.outputs import Outputs
from drivesim.data.recordings.dataset import Dataset
from drivesim.data.recordings.writing import write_table
from drivesim.drivers.base import Agent
from drivesim.drivers.laws.agent import kind_of
from drivesim.drivers.laws.declaring import USE_STATE, Law
from drivesim.drivers.registry import Driver, drivers
from drivesim.evaluation.measure import measures_for
from drivesim.fitting.check import check_model
from drivesim.fitting.job import Job, plain


def fittable() -> dict[str, Driver]:
    """The drivers that have a fit, by name."""
    return {name: driver for name, driver in drivers().items() if driver.fit}


def _import_function(reference: str) -> tuple[Any, UserCode]:
    """The one function that `file.py:name` names. A model file or a second agent is refused."""
    place, _, name = reference.rpartition(":")
    joins_agents = "+" in reference and not Path(place).exists()
    if "@" in name or joins_agents:
        raise DrivesimError(f"fit takes one function, as in file.py:name, not {reference}")
    return import_reference(reference)


def driver_to_fit(model: Any) -> tuple[Driver, UserCode]:
    """The driver that `fit` is asked for, and any code of the user's that comes with it."""
    if isinstance(model, str) and ":" not in model:
        if model not in fittable():
            raise unknown("model", model, fittable())
        return drivers()[model], UserCode()
    law, code = _import_function(model) if isinstance(model, str) else (model, UserCode())
    if not isinstance(law, Law):
        name = getattr(model, "__name__", model)
        hint = f"; {USE_STATE}" if inspect.isclass(law) or isinstance(law, Agent) else ""
        raise DrivesimError(f"to fit {name}, declare its parameters with @drivesim.driver{hint}")
    driver = Driver(
        name=law.name,
        about="",
        agent=kind_of(law),
        options={"law": law},
        fit=provided("fit of a driver function"),
        takes_bounds=True,
    )
    return driver, code


def drivers_file(out: PathLike) -> Path:
    """Where the table of each driver's parameters goes, beside the model file."""
    return Path(out).with_suffix(".drivers.csv")


def _method(driver: Driver, given: str | int | None) -> str:
    """The name of the method that was given by its name or number, or else of the default."""
    if given is None:
        return driver.methods[-1] if driver.methods else ""
    if not driver.methods:
        raise DrivesimError(f"{driver.name} has only one method")
    by_number = {str(number): name for number, name in enumerate(driver.methods, 1)}
    name = by_number.get(str(given), str(given))
    if name not in driver.methods:
        raise unknown("method", given, driver.methods)
    return name


def _check_outputs(outputs: Outputs, out: PathLike, per_driver: bool) -> None:
    """Refuse files that the fit could not write, before it has spent any time."""
    if Path(out).suffix.lower() in (".zip", ".py", *TABLE_SUFFIXES):
        raise DrivesimError(f"{out}: a model file is JSON; name it, say, {Path(out).stem}.json")
    outputs.file(out)
    if per_driver:
        outputs.file(drivers_file(out))


def _road_settings(data: Dataset, road: Mapping[str, Any]) -> dict[str, Any]:
    """The settings that describe the recording: the user's, and those that its columns tell."""
    measures = measures_for(data, road)
    if estimated := [key for key in road if key in measures.fitted_settings]:
        raise DrivesimError(f"the fit estimates {estimated[0]} from the recording, so leave it out")
    return measures.settings.given()


def _describe_data(parts: list[Dataset]) -> list[dict[str, Any]]:
    return [
        {"file": Path(part.source).name, "episodes": len(part.names), "steps": part.lengths.sum()}
        for part in parts
    ]


def fit(
    model: Any,
    recordings: Any,
    out: PathLike | None = None,
    *,
    method: str | int | None = None,
    bounds: Mapping[str, Any] | None = None,
    per_driver: bool = False,
    seed: int = 0,
    effort: float = 1.0,
    force: bool = False,
    progress: bool = False,
    **road: Any,
) -> Model:
    """Fit a driver to recordings, then drive it through them and compare it with the people.

    Args:
        model: The name of a driver that has a fit (`drivesim list` marks them), or a function
            under `@drivesim.driver`, as itself or as `file.py:name`.
        recordings: A file or a DataFrame, or a list of them.
        out: The model file to write (JSON).
        method: For a driver with several estimators, the name or the number of one.
        bounds: For such a function or a classic model, `(low, high)` by parameter, to replace its
            own bounds. A single number holds the parameter at that value.
        per_driver: Also fit each driver, for a population. Their table is the model's `drivers`,
            and is written beside `out`.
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
    driver, code = driver_to_fit(model)
    if (bounds or per_driver) and not driver.takes_bounds:
        able = ", ".join(name for name, known in fittable().items() if known.takes_bounds)
        raise DrivesimError(f"--bound and --per-driver are for {able} and your own functions")
    if not (math.isfinite(effort) and 0 < effort <= 100):
        raise DrivesimError(f"effort must be above 0 and at most 100, not {effort}")
    job = Job(
        rng=np.random.default_rng(check_seed(seed)),
        effort=effort,
        progress=progress,
        model=driver.name,
        method=_method(driver, method),
        options=driver.options,
        bounds=bounds or {},
        per_driver=per_driver,
    )
    sources = list(recordings) if isinstance(recordings, list | tuple) else [recordings]
    if not sources:
        raise DrivesimError("a fit needs at least one recording")
    if out is not None:
        _check_outputs(Outputs(sources, model, force=force), out, per_driver)
    if driver.extra:
        require_extra(driver.extra, f"fitting {model}")

    parts = [Dataset.of(source, driver.agent.scenario) for source in sources]
    for part in parts:
        part.require_whole()
    data = Dataset.joined(parts) if len(parts) > 1 else parts[0]
    job = replace(job, road=_road_settings(data, road))
    with code.running():
        estimator = driver.fit if callable(driver.fit) else resolve_name(str(driver.fit))
        fitted = estimator(job, data)
        law = driver.options["law"] if fitted.kind == OWN else None
        result = Model(fitted.kind, plain(fitted.parameters), plain(fitted.ranges), law=law)
        check, warnings = check_model(result, fitted, data, job)
    if data.weights is not None and data.weights.min() < data.weights.max():
        warnings = [*warnings, "the fit counts every step equally, whatever its episode's weight"]

    if isinstance(model, str):
        name = model
    elif law is not None:
        name = f"FILE.py:{model.__name__}"
    else:
        name = driver.name
    about = {
        "model": name,
        "data": _describe_data(parts),
        "seed": seed,
        "effort": effort,
        "drivesim": __version__,
    }
    findings = {"on_bounds": list(fitted.on_bounds), "check": check, "warnings": warnings}
    result = replace(result, fitted_with=plain(about | fitted.report | findings))
    for warning in warnings:
        logging.getLogger("drivesim").warning("Warning: %s", warning)
    if out is not None:
        result.save(out)
        if per_driver:
            write_table(drivers_file(out), result.drivers)
    return result
