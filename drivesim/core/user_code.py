"""A user's Python code: importing it, running it apart from other agents', and sending it away.

This module also holds the rule that data never runs code. `names_code` says which text can name
code. Nothing is imported or unpickled by any other name (`check_may_run`), and whoever reads
settings from a file refuses every such name in it (`refuse_code`).
"""

import importlib
import inspect
import os
import re
import sys
import sysconfig
import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from importlib.machinery import PathFinder, SourceFileLoader
from importlib.util import module_from_spec, spec_from_file_location
from itertools import islice
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle
from pydantic import BaseModel

from drivesim.core.errors import AgentError, DrivesimError, unknown
from drivesim.core.source import PACKAGE

_LIBRARIES = (f"{PACKAGE}{os.sep}", sysconfig.get_path("stdlib"), "<")

FAILURES = (Exception, SystemExit)
"""What the user's code can end in, short of Ctrl-C."""

_CODE_NAME = re.compile(r":[^\W\d]|\.zip|\.pkl", re.IGNORECASE)
_DATA_BEING_OPENED: ContextVar[object] = ContextVar("data being opened", default=None)


def names_code(text: str) -> bool:
    """Whether a text holds a `file.py:name`, a `module:name`, or a `.zip` or `.pkl` file.

    The whole text is searched. So if a text names no code, neither does any part that is later cut
    from it, such as one side of a `+`.
    """
    return _CODE_NAME.search(text) is not None


def code_named_in(content: object) -> str | None:
    """The first text that names code, at any depth of some tables, lists and settings."""
    parts: Iterable[object]
    match content:
        case str() | os.PathLike():
            text = os.fsdecode(content)
            return text if names_code(text) else None
        case Mapping():
            parts = content.items()
        case BaseModel():
            parts = [getattr(content, name) for name in type(content).model_fields]
        case list() | tuple():
            parts = content
        case _:
            return None
    return next(filter(None, map(code_named_in, parts)), None)


def _code_in_data(name: str, source: object) -> DrivesimError:
    return DrivesimError(
        f"{source} names the code {name!r}, but a data file never runs code; name your code on "
        "the command line, with --agent or --set, or in Python"
    )


def refuse_code(content: object, source: object) -> None:
    """Raise if any text in `content`, which was read from the file `source`, names code."""
    if (name := code_named_in(content)) is not None:
        raise _code_in_data(name, source)


@contextmanager
def opening_data(source: object) -> Iterator[None]:
    """Forbid all code while objects are built from a file that may mention code, as a run does."""
    token = _DATA_BEING_OPENED.set(source)
    try:
        yield
    finally:
        _DATA_BEING_OPENED.reset(token)


def check_may_run(name: str | os.PathLike[str], expected: str) -> None:
    """Raise unless the code of this name may be imported or unpickled now.

    Args:
        name: The reference or the file that is about to be loaded.
        expected: What such a name looks like, for the error message.
    """
    name = os.fspath(name)
    if not names_code(name):
        raise DrivesimError(f"cannot load {name!r}: expected {expected}")
    if (source := _DATA_BEING_OPENED.get()) is not None:
        raise _code_in_data(name, source)


def _is_users_file(file: object) -> bool:
    """Whether a file belongs neither to drivesim, nor to Python, nor to an installed library."""
    if not isinstance(file, str) or file.startswith(_LIBRARIES):
        return False
    return "site-packages" not in file and "dist-packages" not in file


def _location(module: object) -> str | None:
    """The source file of a user's module, or the folder of a package that has none."""
    # Reading the namespace directly keeps lazy modules from loading.
    namespace = getattr(module, "__dict__", {})
    file = namespace.get("__file__")
    if file is None and type(module) is ModuleType:
        file = next(iter(namespace.get("__path__", ())), None)
    return file if _is_users_file(file) and not str(file).endswith((".so", ".pyd")) else None


def _import_root(module: object) -> Path | None:
    """The folder from which a user's module, or its outermost package, is imported."""
    location = _location(module)
    if location is None:
        return None
    depth = str(getattr(module, "__name__", "")).count(".")
    if location.endswith("__init__.py"):
        depth += 1
    parents = Path(location).resolve().parents
    return parents[min(depth, len(parents) - 1)]


def describe_failure(error: BaseException) -> str:
    """The exception, and the last line outside libraries that it passed through."""
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if _is_users_file(frame.filename)]
    place = f" ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""
    return f"{type(error).__name__}: {error}{place}"


@contextmanager
def failing_as(name: str, kind: str = "agent") -> Iterator[None]:
    """Report any failure inside as a failure to load the user's `kind` of code called `name`."""
    try:
        yield
    except FAILURES as error:
        raise AgentError(f"your {kind} {name} failed to load: {describe_failure(error)}") from error


@contextmanager
def _evaluation_mode() -> Iterator[None]:
    """Keep every PyTorch module that is called out of training mode, and restore it afterwards."""
    if (torch := sys.modules.get("torch")) is None:
        yield
        return
    training = []

    def switch_off(module: Any, _: object) -> None:
        if module.training:
            module.training = False
            training.append(module)

    try:
        with torch.nn.modules.module.register_module_forward_pre_hook(switch_off):
            yield
    finally:
        for module in training:
            module.training = True


class UserCode:
    """The modules that were imported for one agent.

    They are in `sys.modules` only while that agent runs. So two agents can each have a `helper`,
    and loading an agent again reads its files again.
    """

    def __init__(self, folder: Path | None = None) -> None:
        self.folder = folder
        self.modules: dict[str, ModuleType] = {}
        self._shadowing: list[str] | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        # What a pickled agent needs of its modules is in the agent's own pickle.
        return UserCode, (self.folder,)

    def _find_shadowing(self) -> list[str]:
        """The names of modules that were loaded from elsewhere and would hide this folder's own."""
        names = []
        for name, module in list(sys.modules.items()):
            package = name.partition(".")[0]
            if package in ("__main__", "drivesim") or _import_root(module) in (None, self.folder):
                continue
            spec = PathFinder.find_spec(package, [str(self.folder)])
            if spec is not None and spec.loader is not None:
                names.append(name)
        return names

    @contextmanager
    def _installed(self) -> Iterator[None]:
        """Put this code's modules into `sys.modules`, and afterwards take them and new ones out."""
        if self._shadowing is None:
            self._shadowing = self._find_shadowing()
        names = {*self._shadowing, *self.modules}
        hidden = {name: sys.modules.pop(name) for name in names if name in sys.modules}
        count = len(sys.modules)
        sys.modules.update(self.modules)
        sys.path.insert(0, str(self.folder))
        try:
            yield
        finally:
            added = islice(reversed(sys.modules.items()), max(len(sys.modules) - count, 0))
            self.modules = {name: module for name, module in list(added) if _location(module)}
            sys.path.remove(str(self.folder))
            for name in self.modules:
                del sys.modules[name]
            sys.modules.update(hidden)

    @contextmanager
    def running(self) -> Iterator[None]:
        """The context in which the agent's code is called."""
        with ExitStack() as stack:
            if self.folder is not None:
                stack.enter_context(self._installed())
            stack.enter_context(_evaluation_mode())
            yield

    def pack(self, agent: Any, target: Any) -> Any:
        """Pickle an agent together with the modules of `target`, which other machines lack.

        An agent that cannot be pickled is returned as it is, and drives in this process.
        """
        owner = target if inspect.isfunction(target) else type(target)
        with self.running(), ExitStack() as stack:
            roots = {self.folder, _import_root(sys.modules.get(owner.__module__))} - {None}
            for name, module in list(sys.modules.items()):
                is_own = name in self.modules or _import_root(module) in roots
                if is_own and getattr(module, "__name__", None) == name:
                    cloudpickle.register_pickle_by_value(module)
                    stack.callback(cloudpickle.unregister_pickle_by_value, module)
            try:
                return cloudpickle.dumps(agent)
            except Exception:  # Pickling runs the user's code, which can raise anything.
                return agent


class ByValue:
    """Lets plain `pickle` take a user's function by value. Unpickling gives the function itself."""

    def __init__(self, function: Any) -> None:
        self.function = function

    def __reduce__(self) -> tuple[Any, ...]:
        return cloudpickle.loads, (cloudpickle.dumps(self.function),)


@contextmanager
def _from_source() -> Iterator[None]:
    """Compile a user's files afresh, as the bytecode cache misses some edits within a second."""
    importlib.invalidate_caches()
    compile_file = SourceFileLoader.get_code

    def get_code(loader: SourceFileLoader, name: str) -> Any:
        if not _is_users_file(loader.path):
            return compile_file(loader, name)
        return loader.source_to_code(loader.get_data(loader.path), loader.path)

    SourceFileLoader.get_code = get_code  # type: ignore[method-assign, assignment]
    try:
        yield
    finally:
        del SourceFileLoader.get_code


def import_reference(reference: str, kind: str = "agent") -> tuple[Any, UserCode]:
    """The object behind `file.py:name` or `module:name`, and the code that came with it."""
    check_may_run(reference, "file.py:name or module:name")
    place, _, name = reference.rpartition(":")
    is_file = place.endswith(".py")
    if is_file and not Path(place).is_file():
        raise DrivesimError(f"there is no file {place}")
    code = UserCode(Path(place).resolve().parent if is_file else Path.cwd())
    with failing_as(reference, kind), _from_source(), code.running():
        module = _import_file(Path(place).resolve()) if is_file else importlib.import_module(place)
    if not hasattr(module, name):
        public = [known for known in vars(module) if not known.startswith("_")]
        raise unknown(f"name in {place}:", name, public)
    return getattr(module, name), code


def _import_file(path: Path) -> ModuleType:
    spec: Any = spec_from_file_location(f"_agent_{path.stem.replace('.', '_')}", path)
    sys.modules[spec.name] = module = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def function_of(given: Any, setting: str) -> tuple[str, Callable[..., Any]]:
    """The name of a user's function and the function, from itself or from `file.py:name`."""
    function = given if callable(given) else import_reference(given, setting)[0]
    if not callable(function):
        raise DrivesimError(f"{setting}={given} must be a function")
    name = given if isinstance(given, str) else getattr(given, "__name__", "function")
    return name, function
