"""Giving a trained agent its observations as it saw them in training, or refusing it."""

import math
import pickle
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from drivesim.core.errors import DrivesimError
from drivesim.core.types import Array
from drivesim.core.user_code import check_may_run
from drivesim.sim.scaler import MARK, Scaler
from drivesim.sim.spaces import Column, observation_space

_STATED_FORMS = ("scale", "raw")
_CLIP = 10.0  # VecNormalize's default limit on normalised observations
_JUMP = 0.25  # of an observation's size; one step seldom changes it by more

type Transform = Callable[[Array], Array]
type Shape = tuple[int, ...]


class Statistics(NamedTuple):
    """What is known of a model's `VecNormalize`.

    Attributes:
        normaliser: The `VecNormalize` itself, if there is one.
        file: The file that it came from.
        stated: "scale" or "raw", if the user said how the observations were transformed.
    """

    normaliser: Any = None
    file: Path | None = None
    stated: str | None = None


def _was_normalised(model: Any) -> bool:
    """Whether a model was trained under `VecNormalize`.

    Stable-Baselines3 saves the last observation both before and after that wrapper.
    """
    if model.observation_space.dtype == np.uint8:  # Normalised images would be floats.
        return False
    before = getattr(model, "_last_original_obs", None)
    after = getattr(model, "_last_obs", None)
    if before is None or after is None or hasattr(model, MARK) or np.array_equal(before, after):
        return False
    if not hasattr(model, "replay_buffer"):
        return True
    # Without `VecNormalize`, an off-policy model keeps the previous step's observation there.
    possible = all(map(model.observation_space.contains, after))
    # Scaled observations are possible and small either way, but one step moves few of them far.
    jumps = np.abs(after - before) > _JUMP * np.maximum(np.abs(before), 1)
    was_clipped = np.abs(after).max() <= _CLIP < np.abs(before).max()
    return not possible or jumps.mean() > 0.5 or was_clipped


def _statistics_beside(file: Path) -> Path | None:
    """The statistics beside a model, under a name that the library, a callback or its zoo uses."""
    checkpoint = re.sub(r"_(\d+_steps)$", r"_vecnormalize_\1", file.stem)
    endings = ("_vecnormalize", "_vec_normalize", ".vecnormalize", "/vecnormalize")
    names = (checkpoint, *(file.stem + end for end in endings), "vecnormalize", "vec_normalize")
    return next(filter(Path.is_file, (file.parent / f"{name}.pkl" for name in names)), None)


def named(given: str | Path | None) -> Statistics:
    """The statistics that the setting `normalize` stands for."""
    if not given or given in _STATED_FORMS:
        return Statistics(stated=str(given) if given else None)
    path = Path(given)
    check_may_run(path, "scale, raw, or the .pkl file of a VecNormalize")
    try:
        normaliser = pickle.loads(path.read_bytes())
    except Exception as error:  # Unpickling can raise anything.
        raise DrivesimError(f"{path} is not this model's VecNormalize: {error}") from None
    if not hasattr(normaliser, "normalize_obs"):
        raise DrivesimError(f"{path} holds a {type(normaliser).__name__}, not a VecNormalize")
    return Statistics(normaliser, path)


def find(model: Any, file: Path | None, given: str | Path | None) -> Statistics:
    """The statistics that the user names, else the model's own, else those saved beside it."""
    attached = model.get_vec_normalize_env() if hasattr(model, "get_vec_normalize_env") else None
    if not given and attached is not None:
        # Pickling drops the normaliser's envs, so that it can go to other processes.
        return Statistics(pickle.loads(pickle.dumps(attached)))
    if not given and file and _was_normalised(model):
        given = _statistics_beside(file)
    return named(given)


def _unchanged(observations: Array) -> Array:
    return observations


def _is_stack_of(space: Any, frame: Any, frames: int) -> bool:
    """Whether `space` is what `VecFrameStack` makes of `frame`, by repeating each bound."""
    return all(
        np.array_equal(getattr(space, end, ()), np.repeat(getattr(frame, end), frames))
        for end in ("low", "high")
    )


def was_trained_on(model: Any, columns: Sequence[Column], frames: int) -> bool:
    """Whether the model has the scaling, or else the bounds, of these very columns."""
    space = model.observation_space
    if scaling := getattr(model, MARK, None) or getattr(space, MARK, None):
        return bool(scaling == Scaler.of(columns).constants)
    return _is_stack_of(space, observation_space(columns), frames)


def transforms(
    name: str,
    model: Any,
    columns: Sequence[Column],
    statistics: Statistics,
    frames: int,
    explained: bool,
) -> tuple[Transform, Transform]:
    """What was done in training to each single frame, and then to the stack of `frames` frames.

    If the user's wrappers or pixels have `explained` the model's observation space, only a
    `VecNormalize` is left to apply.
    """
    space, normaliser = model.observation_space, statistics.normaliser
    if statistics.stated:
        frame_shape = (*space.shape[:-1], space.shape[-1] // frames)
        return stated_transforms(statistics, columns, frame_shape, frames)
    scaling = None if explained else getattr(model, MARK, None) or getattr(space, MARK, None)
    if not (scaling or explained or _is_stack_of(space, observation_space(columns), frames)):
        raise DrivesimError(
            f"{name} was trained behind a wrapper of observations that is not saved with it; name "
            "it with --set driver.wrappers=file.py:name, or for drivesim's scaling add "
            "--set driver.normalize=scale"
        )
    if normaliser is None and _was_normalised(model):
        raise DrivesimError(
            f"{name} was trained under VecNormalize; save its statistics beside it as "
            "vecnormalize.pkl, or name them with --set driver.normalize=FILE"
        )
    first: Transform = Scaler(**scaling) if scaling else _unchanged
    return _with_normaliser(first, statistics, math.prod(space.shape) // frames, frames)


def stated_transforms(
    statistics: Statistics, columns: Sequence[Column], frame_shape: Shape, frames: int
) -> tuple[Transform, Transform]:
    """Like `transforms`, for an agent of which only its setting `normalize` is known."""
    if statistics.stated != "scale":
        return _with_normaliser(_unchanged, statistics, math.prod(frame_shape), frames)
    if frame_shape[-1:] != (len(columns),):
        raise DrivesimError(
            f"normalize=scale is for the env's {len(columns)} readings, and the agent takes frames "
            f"of shape {frame_shape}; pixels need no scaling, and wrappers can include "
            "drivesim.ScaleObservation"
        )
    return Scaler.of(columns), _unchanged


def _with_normaliser(
    first: Transform, statistics: Statistics, frame_size: int, frames: int
) -> tuple[Transform, Transform]:
    """Add any `VecNormalize`, whose size tells whether it saw single frames or their stack."""
    normaliser = statistics.normaliser
    if normaliser is None:
        return first, _unchanged
    size = math.prod(normaliser.observation_space.shape)
    if size == frames * frame_size:
        return first, normaliser.normalize_obs
    if size != frame_size:
        raise DrivesimError(
            f"{statistics.file} is not this model's VecNormalize: it is for {size} observations, "
            f"not {frame_size}"
        )
    return lambda frame: normaliser.normalize_obs(first(frame)), _unchanged
