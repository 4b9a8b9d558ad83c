"""The user's own agent: a function, an object with `reset` and `act`, or one with `predict`."""

import hashlib
import importlib
import inspect
import os
import sys
import sysconfig
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any
from uuid import uuid4

import cloudpickle
import numpy as np

from drivesim.agents.base import Agent
from drivesim.drive import CAR_FOLLOWING
from drivesim.envs.settings import Settings
from drivesim.errors import AgentError, DrivesimError, unknown

_FORMS = ("observe", "actions")
_SIZE_NAMES = ("n", "size", "batch", "batch_size", "num_envs", "n_envs")
_LIBRARIES = (str(Path(__file__).parents[1]) + os.sep, sysconfig.get_path("stdlib"), "<")

FAILURES = (Exception, SystemExit)
"""What the user's code can end in, short of Ctrl-C."""


def describe_failure(error: BaseException) -> str:
    """The exception, and the last line outside libraries that it passed through."""
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if _is_users(frame.filename)]
    place = f" ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""
    return f"{type(error).__name__}: {error}{place}"


@contextmanager
def _importable(folder: Path) -> Iterator[None]:
    sys.path.insert(0, str(folder))
    try:
        yield
    finally:
        sys.path.remove(str(folder))


def _import(place: str) -> Any:
    if not place.endswith(".py"):
        with _importable(Path.cwd()):
            return importlib.import_module(place)
    path = Path(place).resolve()
    name = f"{path.stem}_{hashlib.sha256(bytes(path)).hexdigest()[:8]}"
    spec = spec_from_file_location(name, path)
    assert spec is not None
    assert spec.loader is not None
    sys.modules[name] = module = module_from_spec(spec)
    with _importable(path.parent):
        spec.loader.exec_module(module)
    return module


def import_agent(reference: str) -> tuple[Any, str | None]:
    """The object behind `file.py:name` or `module:name`, and the file that it is in."""
    place, _, name = reference.rpartition(":")
    if place.endswith(".py") and not Path(place).is_file():
        raise DrivesimError(f"there is no file {place}")
    try:
        module = _import(place)
    except FAILURES as error:
        raise AgentError(
            f"your agent {reference} failed to load: {describe_failure(error)}"
        ) from error
    if not hasattr(module, name):
        raise unknown(f"name in {place}:", name, [n for n in vars(module) if n[0] != "_"])
    return getattr(module, name), getattr(module, "__file__", None)


def _is_users(file: object) -> bool:
    return isinstance(file, str) and not file.startswith(_LIBRARIES) and "site-packages" not in file


class Foreign(Agent):
    """Runs the user's code on a batch. Attributes `observe` and `actions` on it choose its form."""

    runs_user_code = True

    def __init__(self, target: Any, reference: str | None = None, file: str | None = None) -> None:
        super().__init__()
        self.reference, self._file = reference, file
        self.name = reference or getattr(target, "__name__", type(target).__name__)
        try:
            self.target: Any = target() if inspect.isclass(target) else target
        except FAILURES as error:
            raise AgentError(
                f"your agent {self.name} failed to load: {describe_failure(error)}"
            ) from error
        if not any(
            callable(getattr(self.target, way, None)) for way in ("act", "predict", "__call__")
        ):
            raise DrivesimError(
                f"{self.name} is no agent: it must be a function, or have an act or predict method"
            )

    def _own_modules(self) -> set[ModuleType]:
        """The user's modules in and below the agent's folder."""
        owner = self.target if inspect.isfunction(self.target) else type(self.target)
        home = self._file or getattr(sys.modules.get(owner.__module__), "__file__", None)
        if not _is_users(home):
            return set()
        folder = str(Path(str(home)).parent) + os.sep
        modules = filter(inspect.ismodule, list(sys.modules.values()))
        files = {module: vars(module).get("__file__") for module in modules}
        return {m for m, file in files.items() if _is_users(file) and str(file).startswith(folder)}

    def fingerprint(self) -> Any:
        """Named code goes by its source files. Its pickles differ between processes."""
        if self._file is None:
            packed = self.portable()
            return hashlib.sha256(packed).hexdigest() if isinstance(packed, bytes) else uuid4().hex
        files = sorted({self._file, *(str(module.__file__) for module in self._own_modules())})
        return [self.reference, *(hashlib.sha256(Path(f).read_bytes()).hexdigest() for f in files)]

    def portable(self) -> Agent | bytes:
        """The user's own code travels by value, since other machines cannot import it."""
        modules = self._own_modules()
        for module in modules:
            cloudpickle.register_pickle_by_value(module)
        try:
            return cloudpickle.dumps(self)
        except Exception:  # pickling runs the user's code; what cannot travel drives here
            return self
        finally:
            for module in modules:
                cloudpickle.unregister_pickle_by_value(module)

    def form(self, settings: Settings) -> dict[str, Any]:
        stated = {key: getattr(self.target, key, None) for key in _FORMS}
        return {key: form for key, form in stated.items() if isinstance(form, str)}

    def adapt(self, settings: Settings) -> Settings:
        return settings.replace(**self.form(settings))

    def prepare(self) -> None:
        self._memory = None
        if not callable(reset := getattr(self.target, "reset", None)):
            return
        given: list[int] = []
        named = {}
        for name, parameter in inspect.signature(reset).parameters.items():
            required = (
                parameter.default is parameter.empty
                and parameter.kind <= parameter.POSITIONAL_OR_KEYWORD
            )
            if name == "seed":
                named[name] = int(self._clocks()["key"][0] >> 33)
            elif name in _SIZE_NAMES and parameter.kind != parameter.POSITIONAL_ONLY:
                named[name] = self.size
            elif required and not given:
                given.append(self.size)
        reset(*given, **named)

    def _call(self, observations: np.ndarray) -> Any:
        torch = sys.modules.get("torch")
        if torch is None or not isinstance(self.target, torch.nn.Module):
            return self.target(observations)
        with torch.no_grad():
            return self.target(torch.from_numpy(observations)).numpy()

    def respond(self, observations: np.ndarray, clocks: np.ndarray) -> Any:
        if hasattr(self.target, "act"):
            return self.target.act(observations)
        if not hasattr(self.target, "predict"):
            return self._call(observations)
        offered = {
            "state": self._memory,
            "episode_start": clocks["step"] == 0,
            "deterministic": True,
        }
        taken = inspect.signature(self.target.predict).parameters
        answer = self.target.predict(
            observations, **{k: v for k, v in offered.items() if k in taken}
        )
        if isinstance(answer, tuple):
            answer, self._memory = answer
        return answer

    def decide(self, observations: np.ndarray, clocks: np.ndarray) -> Any:
        actions = self.respond(observations.copy(), clocks)
        if self.settings.actions != "box":
            return actions
        actions = np.asarray(actions, np.float32)
        if self.settings.scenario == CAR_FOLLOWING and actions.shape in (
            (self.size,),
            (self.size, 1),
        ):
            # A pedal alone will do; the eyes then stay on the road unless the env moves them.
            pedal = actions.reshape(-1, 1)
            return np.pad(pedal, ((0, 0), (0, self.settings.action_width - 1)))
        return actions
