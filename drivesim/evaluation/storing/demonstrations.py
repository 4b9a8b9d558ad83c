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
from drivesim.evaluation.episodes.comparison import Comparison
from drivesim.evaluation.episodes.demonstrating import Demonstration
from drivesim.sim.scaler import Scaler
from drivesim.sim.scenario import scenario_named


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


def _env_description(comparison: Comparison, scaled: bool) -> dict[str, Any]:
    """The dataset's env, or only its spaces if the env needs a recording or the user's code."""
    settings = comparison.participants[comparison.names[0]].settings
    scaler = Scaler.of(settings.columns) if scaled else None
    presets = scenario_named(settings.scenario).env_ids
    env_ids = [env_id for env_id, preset in presets.items() if not preset]
    if not env_ids or settings.data is not None or settings.runs_user_code:
        space = scaler.space if scaler else settings.observation_space
        return {"observation_space": space, "action_space": settings.action_form.space()}
    env = gymnasium.make(env_ids[0], preset=settings.stored())
    return {"env": ScaleObservation(env) if scaled else env}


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
            description=f"Episodes of seed {comparison.seed}, by drivesim {__version__}.",
            jpeg_encoding=False,
            **_env_description(comparison, scaled),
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

    try:
        yield append
    except BaseException:
        minari.delete_dataset(dataset_id)
        raise
