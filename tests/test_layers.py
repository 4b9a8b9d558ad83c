import re

from helpers import ROOT

LAYERS = [
    ["core", "errors", "palette", "progress"],
    ["files", "validation", "drive"],
    ["recordings", "models"],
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


def test_imports_point_downwards():
    upward = set()
    for file in (ROOT / "drivesim").rglob("*.py"):
        own = file.relative_to(ROOT / "drivesim").parts[0].removesuffix(".py")
        for other in re.findall(r"from drivesim\.(\w+)", file.read_text(encoding="utf-8")):
            if other != own and LEVEL[other] >= LEVEL[own]:
                upward.add((file.name, other))
    assert upward == {("adapter.py", "viewer")}
