"""Platoons beside SUMO and beside car following, on one core unless a row says otherwise.

pip install -r benchmarks/requirements.txt && python benchmarks/platoons.py
"""

import math
import subprocess
import tempfile
import tracemalloc
from collections.abc import Callable
from pathlib import Path
from typing import Any

import sumo
from timing import print_ratios, print_table, rates

import drivesim

CARS, RING, SECONDS = 22, 230.0, 3600
SUMO = Path(sumo.SUMO_HOME) / "bin"


def write_sumo_ring(folder: Path) -> None:
    """A ring of four edges, with IDM cars that circle it for longer than the run lasts."""
    radius, edge = RING / (2 * math.pi), RING / 4
    corners = [(radius, 0), (0, radius), (-radius, 0), (0, -radius)]
    nodes = "".join(f'<node id="{k}" x="{x}" y="{y}"/>' for k, (x, y) in enumerate(corners))
    edges = "".join(
        f'<edge id="e{k}" from="{k}" to="{(k + 1) % 4}" speed="30" length="{edge}"/>'
        for k in range(4)
    )
    routes = "".join(
        f'<route id="r{k}" edges="{" ".join(f"e{(k + j) % 4}" for j in range(4))}" repeat="500"/>'
        for k in range(4)
    )
    places = [divmod(car * RING / CARS, edge) for car in range(CARS)]
    cars = "".join(
        f'<vehicle id="{car}" type="idm" route="r{k:.0f}" depart="0" departPos="{along}" '
        'insertionChecks="none"/>'
        for car, (k, along) in enumerate(places)
    )
    kind = '<vType id="idm" carFollowModel="IDM" length="4.8" minGap="2"/>'
    (folder / "nodes.xml").write_text(f"<nodes>{nodes}</nodes>")
    (folder / "edges.xml").write_text(f"<edges>{edges}</edges>")
    (folder / "routes.xml").write_text(f"<routes>{kind}{routes}{cars}</routes>")
    options = "-n nodes.xml -e edges.xml -o net.xml --no-internal-links --xml-validation never"
    subprocess.run(
        [SUMO / "netconvert", *options.split()], cwd=folder, check=True, capture_output=True
    )


def in_sumo(folder: Path) -> Callable[[], float]:
    """The SUMO program with no output. Its start-up, about a tenth of the time, is included."""
    options = f"-n net.xml -r routes.xml --step-length 0.1 --end {SECONDS} --no-step-log"
    line = [SUMO / "sumo", *options.split(), "--xml-validation", "never"]

    def job() -> float:
        subprocess.run(line, cwd=folder, check=True, capture_output=True)
        return CARS * SECONDS * 10

    return job


def evaluating(scenario: str, agent: str, **settings: Any) -> Callable[[], float]:
    def job() -> float:
        result = drivesim.evaluate(scenario, agent, **({"workers": 1} | settings))
        return result.columns[agent]["duration"].sum() * result.rate * settings.get("cars", 1)

    return job


def peak_memory(job: Callable[[], float]) -> float:
    """The most megabytes that the job had allocated at once."""
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


if __name__ == "__main__":
    ring = {"cars": CARS, "ring": RING}
    with tempfile.TemporaryDirectory() as folder:
        write_sumo_ring(Path(folder))
        jobs = {
            "SUMO, one ring": in_sumo(Path(folder)),
            "one ring": evaluating("platoon", "idm", episodes=1, duration=SECONDS, **ring),
            "500 rings": evaluating("platoon", "idm", episodes=500, duration=120, **ring),
            "500 rings, all cores": evaluating(
                "platoon", "idm", episodes=500, duration=120, workers=None, **ring
            ),
        }
        pairs = [(name, "SUMO, one ring") for name in list(jobs)[1:]]
        for agent, rows in (("idm", 4000), ("aida-population", 1000)):
            pairs.append((f"{agent}, platoons of 20", f"{agent}, car following"))
            jobs[pairs[-1][0]] = evaluating("platoon", agent, cars=20, episodes=rows // 20)
            jobs[pairs[-1][1]] = evaluating("car-following", agent, episodes=rows, duration=120)
        sizes = (100, 1000)
        for cars in sizes:
            jobs[f"{cars} cars"] = evaluating("platoon", "idm", cars=cars, episodes=1, duration=300)
        pairs.append(("1000 cars", "100 cars"))
        found = rates(jobs, rounds=3)
    print_ratios(found, pairs, "Car-steps/s")
    memory = [[f"{cars}", f"{peak_memory(jobs[f'{cars} cars']):.0f}"] for cars in sizes]
    print_table(["Cars", "Peak memory (MB)"], memory)
