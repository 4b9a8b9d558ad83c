"""The package's shape: which way imports point, and who may know a scenario or driver by name."""

import ast

from helpers import ROOT

from drivesim.agents.registry import drivers
from drivesim.scenarios import scenarios

LAYERS = [
    ["errors", "palette", "progress", "source"],
    ["core", "files", "checked", "drive", "scenarios", "user_code"],
    ["outputs", "models"],
    ["recordings"],
    ["envs"],
    ["agents"],
    ["evaluation"],
    ["reports"],
    ["studies", "rl", "fitting", "viewer"],
    ["api"],
    ["demo"],
    ["cli"],
    ["__init__", "__main__"],
]
LEVEL = {part: level for level, parts in enumerate(LAYERS) for part in parts}
LOADED_LATE = {"view", "figures", "fit"}
SCENARIO_HOMES = {("envs", name.replace("-", "_")) for name in scenarios()}
DRIVER_HOMES = {tuple(driver.agent.__module__.split(".")[1:3]) for driver in drivers().values()}

PACKAGE = ROOT / "drivesim"
MODULES = {
    file.relative_to(PACKAGE).with_suffix("").parts: ast.parse(file.read_bytes())
    for file in PACKAGE.rglob("*.py")
}


def imports(node, inside_functions=True):
    """The parts of each dotted name in drivesim that is imported when the code runs."""
    if isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING":
        return
    if isinstance(node, ast.FunctionDef) and not inside_functions:
        return
    if isinstance(node, ast.Import | ast.ImportFrom):
        for alias in node.names:
            top, *parts = f"{getattr(node, 'module', '')}.{alias.name}".strip(".").split(".")
            if top == "drivesim" and parts and parts[0] in LEVEL:
                yield tuple(parts)
    for child in ast.iter_child_nodes(node):
        yield from imports(child, inside_functions)


def loads_late(parts):
    return parts[0] in ("envs", "agents") and bool(LOADED_LATE & set(parts[2:]))


def test_imports_point_downwards():
    upward = {
        ("/".join(own), other[0])
        for own, tree in MODULES.items()
        for other in imports(tree)
        if other[0] != own[0] and LEVEL[other[0]] >= LEVEL[own[0]] and not loads_late(own)
    }
    assert upward == {("envs/adapter", "viewer"), ("evaluation/result", "reports")}  # to draw


def test_views_figures_and_fits_of_a_home_load_only_when_they_are_used():
    early = {
        (own, other)
        for own, tree in MODULES.items()
        for other in imports(tree, inside_functions=False)
        if loads_late(other) and not loads_late(own)
    }
    assert not early


def test_only_drivers_and_other_scenarios_import_a_scenario():
    outsiders = {
        (own, other)
        for own, tree in MODULES.items()
        for other in imports(tree)
        if other[:2] in SCENARIO_HOMES and own[:2] not in SCENARIO_HOMES and own[0] != "agents"
    }
    assert not outsiders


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
        for own, tree in MODULES.items()
        for name in names.intersection(names_decided_on(tree))
        if own[:2] not in SCENARIO_HOMES | DRIVER_HOMES
    }
    assert not asking
