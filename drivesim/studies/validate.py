"""`validate`: a driver beside what is known of people."""

import math
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from scipy.special import stdtrit
from threadpoolctl import threadpool_limits

from drivesim.core.counts import check_seed
from drivesim.core.errors import DrivesimError
from drivesim.core.progress import progress_bar
from drivesim.core.threads import available_cores
from drivesim.core.types import Array
from drivesim.data.files import PathLike
from drivesim.data.models import Model
from drivesim.data.outputs import Outputs
from drivesim.drivers.base import Agent
from drivesim.drivers.loading import load_agent
from drivesim.evaluation.episodes.comparison import Participant
from drivesim.evaluation.episodes.controls import ControlLog
from drivesim.evaluation.episodes.rollout import roll_out
from drivesim.evaluation.notes import clipping_notes
from drivesim.evaluation.scoring.outcome import measure_batch
from drivesim.evaluation.scoring.statistics import Groups
from drivesim.sim.needs import idle_settings, refuse_idle
from drivesim.sim.scenario import scenario_named, scenarios
from drivesim.sim.scorecard import Effect, Found, Scorecard
from drivesim.sim.settings import Settings
from drivesim.studies.validation import FILES, Row, Validation

_PARTS = 10
"""Leaving out each of this many parts of the episodes in turn gives the intervals (a jackknife)."""


def _settings_of(scenario: str, given: Mapping[str, Any]) -> Settings:
    """The settings of one of a scorecard's conditions, without its `episodes` and `start`."""
    keywords = {key: value for key, value in given.items() if key not in ("episodes", "start")}
    return scenario_named(scenario).simulation.settings_type.checked(keywords)


def _drive(
    agent: Agent, scenario: str, given: Mapping[str, Any], seed: int
) -> tuple[dict[str, Array], set[str]]:
    """The measures of each episode under one condition, and the controls that were clipped."""
    card = _scorecard(scenario)
    episodes = range(given.get("episodes", card.episodes))
    settings = _settings_of(scenario, given)
    batch = Participant.of(agent.with_options(), settings).batch(seed, episodes)
    simulation = batch.template.resized(len(episodes))
    simulation.load(seed, episodes, given.get("start"))
    log = ControlLog(simulation)
    keep = (lambda _, controls: log.keep(controls)) if agent.runs_user_code else None
    with batch.driver() as driver:
        # Scorecards compute on whole arrays, so the steps that nobody drove must hold numbers.
        steps = roll_out(simulation, driver, simulation.measured_fields, keep, np.zeros)
    columns = measure_batch(simulation, steps, Groups.single(len(episodes)), {}).columns
    return columns | card.observe(steps, simulation.lengths, simulation.settings), log.clipped()


def drive_condition(
    agent: Agent, scenario: str, given: Mapping[str, Any], seed: int
) -> dict[str, Array]:
    """The measures of each episode under one condition of a scorecard."""
    return _drive(agent, scenario, given, seed)[0]


def _scenarios_with_scorecards() -> list[str]:
    return [name for name, one in scenarios().items() if one.scorecard and not one.builds_on]


def _with_those_built_on(scenario: str) -> list[str]:
    """A scenario, and those whose scorecards also apply to its drivers, as a platoon's does."""
    others = [name for name, one in scenarios().items() if one.builds_on == scenario]
    return [scenario, *(name for name in others if scenario_named(name).scorecard)]


def _scorecard(scenario: str) -> Scorecard:
    card = scenario_named(scenario).scorecard
    if card is None:
        known = ", ".join(_scenarios_with_scorecards())
        raise DrivesimError(f"{scenario} has no scorecard; those with one are {known}")
    return card()


def _scenario_of(agent: Agent) -> str:
    """The agent's own scenario, or the only one in which it can take a few steps."""
    if agent.scenario is not None:
        return agent.scenario
    names = _scenarios_with_scorecards()
    failures = {}
    for name in names:
        try:
            drive_condition(agent, name, {"duration": 1, "episodes": 3}, 0)
        except DrivesimError as error:
            failures[name] = error
    able = [name for name in names if name not in failures]
    if not able:
        raise DrivesimError("; ".join(f"in {name}, {error}" for name, error in failures.items()))
    if len(able) > 1:
        raise DrivesimError(f"{agent.name} can drive {' and '.join(able)}; choose with --scenario")
    return able[0]


def _without_part(found: Found, part: int) -> Found:
    """The measures of all conditions, without one of the parts of their episodes."""
    left_out = np.s_[part::_PARTS]
    return {
        condition: {name: np.delete(values, left_out, axis=0) for name, values in columns.items()}
        for condition, columns in found.items()
    }


def _row(effect: Effect, found: Found, subsets: list[Found], calibrated: bool) -> Row:
    """An effect with its interval, which comes from the `subsets` that each lack one part."""
    try:
        value = effect.value(found)
        values = np.array([effect.value(subset) for subset in subsets])
    except KeyError:  # The effect needs a condition that the agent could not drive.
        return Row(effect, math.nan, math.nan, math.nan, False, calibrated)
    values = values[np.isfinite(values)]
    margin = math.nan
    if len(values) > 1 and np.ptp(values) > 0:
        margin = stdtrit(len(values) - 1, 0.975) * values.std() * math.sqrt(len(values) - 1)
    slack = margin if effect.within_chance and margin > 0 else 1e-6
    met = bool(effect.low - slack <= value <= effect.high + slack)
    low, high = np.clip([value - margin, value + margin], *effect.possible).tolist()
    return Row(effect, value, low, high, met, calibrated)


def _drive_conditions(
    agent: Agent, scenario: str, seed: int, progress: bool
) -> tuple[Found, list[str]]:
    """The measures under each of the scorecard's conditions that the agent can drive, and notes."""
    conditions = _scorecard(scenario).conditions
    found = {}
    failures = {}
    clipped: set[str] = set()
    with (
        threadpool_limits(1),
        ThreadPoolExecutor(1 if agent.runs_user_code else min(available_cores(), 4)) as pool,
        progress_bar("driving", len(conditions), progress) as advance,
    ):
        jobs = {
            condition: pool.submit(_drive, agent, scenario, settings, seed)
            for condition, settings in conditions.items()
        }
        for condition, job in jobs.items():
            try:
                found[condition], controls = job.result()
                clipped |= controls
            except DrivesimError as error:
                failures[condition] = error
            advance(1)
    notes = clipping_notes(agent.name, clipped)
    if failures:
        first_error = next(iter(failures.values()))
        if not found:
            raise first_error
        notes.append(f"{agent.name} could not drive {', '.join(failures)}: {first_error}")
    return found, notes


def _refuse_idle_options(agent: Agent, scenario: str, options: list[str]) -> None:
    """Refuse a driver setting that acts in none of the scorecard's conditions."""
    conditions = (
        needs
        for given in _scorecard(scenario).conditions.values()
        for needs in agent.needs_under(_settings_of(scenario, given), options)
    )
    idle = idle_settings(options, conditions)
    refuse_idle({f"driver.{name}": what for name, what in idle.items()})


def validate(
    agent: Any,
    out: PathLike | None = None,
    *,
    scenario: str | None = None,
    seed: int = 0,
    driver: Mapping[str, Any] | None = None,
    force: bool = False,
    progress: bool = False,
) -> Validation:
    """Drive an agent through the effects that are known of people, and compare it with them.

    Args:
        agent: Any lane keeper or follower; see `load_agent`.
        out: A folder for `scorecard.png` and `scorecard.csv`.
        scenario: Whose scorecard to use, for an agent that can drive several scenarios.
        seed: Decides the episodes.
        driver: The driver's own settings.
        force: Replace files that drivesim did not write.
        progress: Show a progress bar.

    Example:
        scorecard = drivesim.validate("idm", driver={"reaction_time": 0.8})
        print(scorecard)
    """
    loaded = load_agent(agent).with_options(**(driver or {}))
    seed = check_seed(seed)
    folder = None if out is None else Outputs(agent, force=force).folder(out, FILES)
    scenario = scenario or _scenario_of(loaded)
    _refuse_idle_options(loaded, scenario, list(driver or {}))
    fitted_with = loaded.model.fitted_with if isinstance(loaded.model, Model) else {}
    calibrated = fitted_with.get("calibrated_to", ())
    rows, notes = [], []
    for name in _with_those_built_on(scenario):
        found, own_notes = _drive_conditions(loaded, name, seed, progress)
        notes += [note for note in own_notes if note not in notes]
        card, subsets = _scorecard(name), [_without_part(found, part) for part in range(_PARTS)]
        for effect in (*card.predictions, *card.effects):
            if effect.of_population in (None, loaded.is_population):
                row = _row(effect, found, subsets, effect.key in calibrated)
                rows.append(row._replace(is_prediction=effect in card.predictions))
    rows.sort(key=lambda row: not row.is_prediction)
    result = Validation(loaded.name, scenario, rows, notes)
    if folder is not None:
        result.write(folder)
    return result
