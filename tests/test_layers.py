"""The package's shape: which way imports point, and who may know a scenario or driver by name."""

import ast
import re

import numpy as np
import pytest
from helpers import ROOT
from scipy.sparse.csgraph import connected_components

from drivesim.drivers.registry import drivers
from drivesim.sim.scenario import scenarios

LAYERS = [
    ["core"],
    ["data"],
    ["sim"],
    ["scenarios"],
    ["drivers"],
    ["envs"],
    ["evaluation"],
    ["fitting", "studies", "rl"],
    ["reports", "viewer"],
    ["catalog"],
    ["api"],
    [""],  # drivesim/__init__.py
    ["cli"],
    ["__main__"],
]
LEVEL = {package: level for level, packages in enumerate(LAYERS) for package in packages}
# These parts of a scenario's or a driver's folder belong to a higher layer.
HIGHER_PARTS = {"fit": "fitting", "figures": "reports", "view": "viewer", "role": "envs"}
SCENARIO_HOMES = {("scenarios", name.replace("-", "_")) for name in scenarios()}
DRIVER_HOMES = {tuple(driver.agent.__module__.split(".")[1:3]) for driver in drivers().values()}

PACKAGE = ROOT / "drivesim"
FILES = {
    tuple(
        part for part in file.relative_to(PACKAGE).with_suffix("").parts if part != "__init__"
    ): file
    for file in PACKAGE.rglob("*.py")
}
TREES = {module: ast.parse(file.read_bytes()) for module, file in FILES.items()}


def dotted_names(tree, module, package):
    """Every name that a file imports: at its top, in a function, for types, or as a string."""
    known = {"__name__": module, "__package__": package}
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            parent = package.rsplit(".", node.level - 1)[0] if node.level else ""
            start = ".".join(filter(None, (parent, node.module)))
            yield from (f"{start}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Constant | ast.JoinedStr):
            pieces = node.values if isinstance(node, ast.JoinedStr) else [node]
            text = "".join(
                str(piece.value)
                if isinstance(piece, ast.Constant)
                else known.get(ast.unparse(piece.value), "unknown")
                for piece in pieces
            )
            if re.fullmatch(r"drivesim(\.\w+)+(:\w+)?", text):
                yield text.partition(":")[0]


def imports_of(own):
    name = ".".join(("drivesim", *own))
    package = name if FILES[own].name == "__init__.py" else name.rpartition(".")[0]
    for dotted in dotted_names(TREES[own], name, package):
        top, *parts = dotted.split(".")
        if top == "drivesim":
            yield next(tuple(parts[:n]) for n in range(9, -1, -1) if tuple(parts[:n]) in FILES)


IMPORTS = {(own, other) for own in FILES for other in imports_of(own) if other != own}


def higher_part(module):
    """The layer to which a view, a figure or a fit in a scenario's or driver's folder belongs."""
    if module[:1] in [("scenarios",), ("drivers",)]:
        return next((HIGHER_PARTS[part] for part in module[2:] if part in HIGHER_PARTS), None)
    return None


def layer_of(module):
    return higher_part(module) or (module[0] if module else "")


@pytest.mark.parametrize(
    "code",
    [
        "import drivesim.viewer.frame",
        "def draw():\n from drivesim.viewer import frame",
        "if TYPE_CHECKING:\n from drivesim.viewer import frame",
        "from ..viewer import frame",
        "view = late('drivesim.viewer.frame:Frame')",
        "def draw(on: 'drivesim.viewer.frame'): ...",
    ],
)
def test_the_search_for_imports_finds_each_way_to_write_one(code):
    found = dotted_names(ast.parse(code), "drivesim.sim.eyes", "drivesim.sim")
    assert list(found) == ["drivesim.viewer.frame"]


def test_the_search_for_imports_completes_formatted_strings():
    code = ast.parse("late(f'{__name__}.view:View')")
    assert list(dotted_names(code, "drivesim.home", "drivesim.home")) == ["drivesim.home.view"]


def test_imports_point_one_way():
    against = {
        (own, other)
        for own, other in IMPORTS
        if layer_of(own) != layer_of(other) and LEVEL[layer_of(other)] >= LEVEL[layer_of(own)]
    }
    assert not against


def test_no_circle_of_imports_leaves_a_scenarios_or_a_drivers_folder():
    modules = list(FILES)
    graph = np.array([[(own, other) in IMPORTS for other in modules] for own in modules])
    count, labels = connected_components(graph, connection="strong")
    for label in range(count):
        circle = [modules[n] for n in np.flatnonzero(labels == label)]
        if len(circle) > 1:
            assert {module[:2] for module in circle} == {circle[0][:2]}, circle
            assert circle[0][:2] in SCENARIO_HOMES | DRIVER_HOMES, circle


def test_only_the_catalog_names_views_figures_and_fits():
    naming = {own[0] for own, other in IMPORTS if higher_part(other) and not higher_part(own)}
    assert naming == {"catalog"}


def test_only_drivers_other_scenarios_and_the_catalog_import_a_scenario():
    importing = {own[0] for own, other in IMPORTS if other[:2] in SCENARIO_HOMES}
    assert importing == {"scenarios", "drivers", "catalog"}


def names_decided_on(tree):
    """The strings that code compares with, matches, or looks up in a table of its own."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Compare):
            # A setting's value is no driver's name, though `glances` has two of those words.
            places = [] if ast.unparse(node.left).endswith("glances") else [node]
        elif isinstance(node, ast.Subscript) and isinstance(node.value, ast.Dict):
            places = filter(None, node.value.keys)
        elif isinstance(node, ast.Call) and ast.unparse(node.func).endswith("swith"):
            places = node.args
        else:
            places = [node] if isinstance(node, ast.MatchValue) else []
        for part in (part for place in places for part in ast.walk(place)):
            if isinstance(part, ast.Constant):
                yield part.value


def test_the_search_for_names_finds_each_way_to_branch_on_one():
    code = "x == 'a'\nx in ('b',)\n{'c': f}[x]\nx.startswith('d')\nmatch x:\n case 'e': f('f')"
    assert sorted(names_decided_on(ast.parse(code))) == list("abcde")


def test_no_code_outside_the_homes_asks_which_scenario_or_driver_it_has():
    names = {*scenarios(), *drivers()}
    asking = {
        (own, name)
        for own, tree in TREES.items()
        for name in names.intersection(names_decided_on(tree))
        if own[:2] not in SCENARIO_HOMES | DRIVER_HOMES
    }
    assert not asking
