"""Episodes as a Minari dataset, for imitation and offline RL."""

import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any

import gymnasium
import numpy as np

from drivesim.core.errors import DrivesimError, require_extra
from drivesim.core.version import __version__
from drivesim.envs.scaling import ScaleObservation
from drivesim.evaluation.episodes.comparison import Comparison, load_agents
from drivesim.evaluation.episodes.demonstrating import Demonstration
from drivesim.sim.episodes import USUAL_EPISODES
from drivesim.sim.scaler import Scaler
from drivesim.sim.scenario import scenario_named
from drivesim.sim.settings import Settings


def _check_id(dataset_id: str) -> None:
    from minari.dataset.minari_dataset import parse_dataset_id
    from minari.storage.datasets_root_dir import get_dataset_path

    try:
        parse_dataset_id(dataset_id)
    except ValueError, TypeError:
        raise DrivesimError(
            "a Minari id looks like drivesim/aida-v0, with two letters or more before any / and a "
            f"version at its end, not {dataset_id!r}"
        ) from None
    if get_dataset_path(dataset_id).exists():
        raise DrivesimError(
            f"the Minari dataset {dataset_id} exists; choose another id, or run minari delete first"
        )


def _env_description(settings: Settings, scaled: bool) -> dict[str, Any]:
    """The dataset's env, or only its spaces if it needs a recording or the user's assistance.

    A dataset must not name code, so its env has the built-in reward in place of the user's.
    """
    settings = settings.replace(own_reward=None)
    scaler = Scaler.of(settings.columns) if scaled else None
    presets = scenario_named(settings.scenario).env_ids
    env_ids = [env_id for env_id, preset in presets.items() if not preset]
    if not env_ids or settings.data is not None or settings.runs_user_code:
        space = scaler.space if scaler else settings.observation_space
        return {"observation_space": space, "action_space": settings.action_form.space()}
    env = gymnasium.make(env_ids[0], preset=settings.stored())
    return {"env": ScaleObservation(env) if scaled else env}


def _description(settings: Settings, seed: int, scaled: bool) -> str:
    sentences = [f"Episodes of seed {seed}, by drivesim {__version__}."]
    if scaled:
        sentences.append('Observations are scaled, so evaluate a learner with normalize="scale".')
    if settings.own_reward is not None:
        sentences.append("The rewards are the user's own; give reward= to recover_environment.")
    return " ".join(sentences)


def _reference_scores(comparison: Comparison) -> dict[str, Any]:
    """The mean returns that Minari's normalised score puts at 0 and 1, on the dataset's episodes.

    They are those of drivesim's own score. Where there is none, they are those of random actions
    and of the task's yardstick.
    """
    settings = comparison.settings
    task = scenario_named(settings.scenario).tasks.get(settings.scenario)
    if task is None or task.yardstick is None:
        return {}
    reference = Comparison(
        settings.scenario,
        settings.without_forms().given(),
        load_agents(["random", task.yardstick], deterministic=False),
        min(comparison.episodes, USUAL_EPISODES),
        comparison.seed,
    )

    def mean_return(name: str) -> float:
        participant = reference.participants[name]
        outcomes = (participant.batch(reference.seed, span).run() for span in reference.spans)
        return float(np.concatenate([outcome.columns["return"] for outcome in outcomes]).mean())

    low, high = map(mean_return, reference.yardsticks or reference.names)
    return {"ref_min_score": low, "ref_max_score": high} if low < high else {}


@contextmanager
def dataset_writer(
    dataset_id: str, comparison: Comparison, scaled: bool
) -> Iterator[Callable[[Sequence[Demonstration]], None]]:
    """Yield a function that appends episodes. After a failure no dataset is left."""
    if sys.version_info >= (3, 15) and not find_spec("h5py"):
        raise DrivesimError(
            "--minari needs Python 3.14, because Minari's file format needs h5py, which has no "
            "build for later versions yet"
        )
    require_extra("rl", "--minari", "minari", "h5py")
    import minari
    from minari.data_collector import EpisodeBuffer

    if len(comparison.names) > 1:
        raise DrivesimError("a Minari dataset holds one agent's episodes; name just one")
    settings = comparison.participants[comparison.names[0]].settings
    if scaled and settings.observe == "pixels":
        raise DrivesimError("pixels need no scaling")
    _check_id(dataset_id)
    transform = Scaler.of(settings.columns) if scaled else np.asarray
    with warnings.catch_warnings(action="ignore"):  # Minari asks for an author's name and address.
        dataset = minari.create_dataset_from_buffers(
            dataset_id,
            [],
            algorithm_name=comparison.names[0],
            description=_description(settings, comparison.seed, scaled),
            jpeg_encoding=False,
            **_env_description(settings, scaled),
        )

    def append(demonstrations: Sequence[Demonstration]) -> None:
        dataset.update_dataset_from_buffer(
            [
                EpisodeBuffer(
                    seed=comparison.seed,
                    options={"episode": episode},
                    observations=transform(observations),
                    **steps,
                )
                for episode, observations, steps in demonstrations
            ]
        )

    form = {key: getattr(settings, key) for key in settings.forms}
    form["normalize"] = "scale" if scaled else "raw"
    try:
        yield append
        dataset.storage.update_metadata({"drivesim": form} | _reference_scores(comparison))
    except BaseException:
        minari.delete_dataset(dataset_id)
        raise
