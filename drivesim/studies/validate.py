"""`validate`: a driver beside what is known of people."""

import math
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from scipy.special import stdtrit
from threadpoolctl import threadpool_limits

from drivesim.core.compiled import Array
from drivesim.core.errors import DrivesimError
from drivesim.core.progress import progress_bar
from drivesim.core.threads import available_cores
from drivesim.data.files import PathLike
from drivesim.data.models import Model
from drivesim.data.outputs import Outputs
from drivesim.drivers.base import Agent
from drivesim.drivers.loading import load_agent
from drivesim.evaluation.episodes.comparison import Participant
from drivesim.evaluation.episodes.rollout import roll_out
from drivesim.evaluation.scoring.outcome import measure_batch
from drivesim.sim.scenario import scenario_named, scenarios
from drivesim.sim.scorecard import Effect, Found, Scorecard
from drivesim.sim.simulation import check_seed
from drivesim.studies.validation import FILES, Row, Validation

_PARTS = 10  # of the episodes; leaving each out in turn gives the intervals (a jackknife)


def drive_condition(
    agent: Agent, scenario: str, given: Mapping[str, Any], seed: int
) -> dict[str, Array]:
    """The measures of each episode under one condition of a scorecard."""
    home, keywords = scenario_named(scenario), dict(given)
    card = _scorecard(scenario)
    episodes = range(keywords.pop("episodes", card.episodes))
    participant = Participant.of(
        agent.with_options(), home.simulation.settings_type.checked(keywords)
    )
    batch = participant.batch(seed, episodes)
    simulation = batch.start()
    with batch.driver() as driver:
        steps = roll_out(simulation, driver, simulation.measured_fields)
    columns = measure_batch(simulation, steps, (np.zeros(len(episodes), int), 1), {}).columns
    return columns | card.observe(steps, simulation.lengths, simulation.settings)


def _scorecard(scenario: str) -> Scorecard:
    if (card := scenario_named(scenario).scorecard) is None:
        known = ", ".join(name for name, home in scenarios().items() if home.scorecard)
        raise DrivesimError(f"{scenario} has no scorecard; those with one are {known}")
    return card()


def _scenario_of(agent: Agent) -> str:
    """The agent's own scenario, or the only one in which it can take a few steps."""
    if agent.scenario is not None:
        return agent.scenario
    failures, names = {}, [name for name, home in scenarios().items() if home.scorecard]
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


def _row(effect: Effect, found: Found, calibrated: bool) -> Row:
    parts = [
        {
            name: {key: np.delete(x, np.s_[part::_PARTS], axis=0) for key, x in columns.items()}
            for name, columns in found.items()
        }
        for part in range(_PARTS)
    ]
    try:
        value, values = effect.value(found), np.array([effect.value(part) for part in parts])
    except KeyError:  # a condition that the agent could not drive
        value, values = math.nan, np.array([])
    values = values[np.isfinite(values)]
    margin = math.nan
    if len(values) > 1 and np.ptp(values) > 0:
        margin = stdtrit(len(values) - 1, 0.975) * values.std() * math.sqrt(len(values) - 1)
    slack = margin if effect.within_chance and margin > 0 else 1e-6
    met = bool(effect.low - slack <= value <= effect.high + slack)
    return Row(effect, value, value - margin, value + margin, met, calibrated)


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
    """Drive an agent through the effects that are known of people, and set it beside them.

    Args:
        agent: Any lane keeper or follower; see `load_agent`.
        out: A folder for `scorecard.png` and `scorecard.csv`.
        scenario: Which scorecard, for an agent that can drive several scenarios.
        seed: Decides the episodes.
        driver: The driver's own settings.
        force: Replace files that drivesim did not write.
        progress: Show a progress bar.

    Example:
        scorecard = drivesim.validate("idm", driver={"reaction_time": 0.8})
        print(scorecard)
    """
    loaded, seed = load_agent(agent, **(driver or {})), check_seed(seed)
    folder = None if out is None else Outputs(agent, force=force).folder(out, FILES)
    name = scenario or _scenario_of(loaded)
    card, found, failures = _scorecard(name), {}, {}
    with (
        threadpool_limits(1),
        ThreadPoolExecutor(1 if loaded.runs_user_code else min(available_cores(), 4)) as pool,
        progress_bar("driving", len(card.conditions), progress) as advance,
    ):
        jobs = {
            key: pool.submit(drive_condition, loaded, name, x, seed)
            for key, x in card.conditions.items()
        }
        for condition, job in jobs.items():
            try:
                found[condition] = job.result()
            except DrivesimError as error:
                failures[condition] = error
            advance(1)
    if not found:
        raise next(iter(failures.values()))

    model = loaded.model if isinstance(loaded.model, Model) else Model("", {})
    calibrated = model.fitted_with.get("calibrated_to", ())
    effects = (e for e in card.effects if e.of_population in (None, loaded.is_population))
    notes = [f"It could not drive {', '.join(failures)}: {e}" for e in list(failures.values())[:1]]
    result = Validation(
        loaded.name, name, [_row(e, found, e.key in calibrated) for e in effects], notes
    )
    if folder is not None:
        result.write(folder)
    return result
