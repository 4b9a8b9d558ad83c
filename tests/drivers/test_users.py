"""A user's agent is scored as it is, or refused."""

import importlib
import sys

import gymnasium as gym
import numpy as np
import pytest
from helpers import FOLLOWING, LANE, local_cluster, score, values

import drivesim
from drivesim import DrivesimError

STEADY = {"lead": "constant", "speed": 20, "gap": 20, "duration": 8, "episodes": 3}


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def crashes(result):
    return result.summary.query("metric == 'collision_rate'")["value"].tolist()


def swept(agent, out, **keywords):
    fixed = {key: x for key, x in STEADY.items() if key != "gap"}
    return drivesim.sweep("car-following", agent, {"gap": [20]}, out=out, **fixed, **keywords)


@pytest.fixture
def no_figures(monkeypatch):
    monkeypatch.setattr(drivesim.SweepResult, "write", lambda *_: None)


@pytest.fixture
def project(tmp_path, monkeypatch):
    """A package whose agent takes its pedal from the package above it."""
    files = {
        "garage/__init__.py": "PEDAL = -1",
        "garage/cars/__init__.py": "",
        "garage/cars/foot.py": "from .. import PEDAL\npolicy = lambda x: x[:, 0] * 0 + PEDAL",
    }
    write(tmp_path, files)
    monkeypatch.chdir(tmp_path)
    yield "garage.cars.foot:policy"
    for name in [name for name in sys.modules if name.startswith("garage")]:
        del sys.modules[name]


@pytest.mark.parametrize(
    "source",
    [
        "import tuning\ndef policy(x):\n    return x[:, 0] * 0 + tuning.PEDAL",
        "def policy(x):\n    import tuning\n    return x[:, 0] * 0 + tuning.PEDAL",
    ],
    ids=["at the top", "while driving"],
)
def test_two_agents_each_get_their_own_helper_of_the_same_name(tmp_path, source):
    for name, pedal in (("meek", -1), ("bold", 1)):
        write(tmp_path / name, {"agent.py": source, "tuning.py": f"PEDAL = {pedal}"})
    agents = [f"{tmp_path}/{name}/agent.py:policy" for name in ("meek", "bold")]
    assert crashes(drivesim.evaluate("car-following", agents, **STEADY)) == [0, 1]
    assert "tuning" not in sys.modules


@pytest.mark.parametrize("imported", [False, True])
def test_a_sweep_sees_an_edit_to_a_parent_package(
    project, tmp_path, monkeypatch, no_figures, imported
):
    if imported:
        monkeypatch.setattr(sys, "dont_write_bytecode", True)  # It would hide so quick an edit.
        monkeypatch.syspath_prepend(tmp_path)
        importlib.import_module("garage.cars.foot")
    before = crashes(swept(project, "out"))
    write(tmp_path, {"garage/__init__.py": "PEDAL = +1"})
    if imported:  # as in Python itself, the edit counts once the modules are loaded again
        for name in ("garage", "garage.cars.foot"):
            importlib.reload(sys.modules[name])
    assert (before, crashes(swept(project, "out"))) == ([0], [1])


def test_a_packaged_agent_reaches_workers_that_cannot_import_it(project, tmp_path, monkeypatch):
    write(tmp_path, {"garage/__init__.py": "PEDAL = 1", "elsewhere/empty": ""})
    monkeypatch.chdir(tmp_path / "elsewhere")
    with local_cluster(1) as cluster:
        monkeypatch.chdir(tmp_path)
        address = cluster.scheduler_address
        remote = drivesim.evaluate("car-following", project, scheduler=address, **STEADY)
    assert crashes(remote) == [1]


def test_subclasses_of_one_name_share_no_cells(tmp_path, no_figures):
    def holding(pedal):
        class Mine(drivesim.Agent):
            def decide(self, observations, clocks):
                return np.full((self.size, 1), pedal)

        return Mine()

    assert [crashes(swept(holding(pedal), tmp_path)) for pedal in (-1.0, 1.0)] == [[0], [1]]


def test_a_subclass_of_a_built_in_driver_stays_itself_under_options():
    stock = drivesim.load_agent("idm")

    class Reckless(type(stock)):
        def decide(self, observations, clocks):
            return np.full((self.size, 1), self.options.time_headway - 2)

    found = [
        score("car-following", Reckless(stock.model), driver={"time_headway": headway}, **STEADY)
        for headway in (1, 3)
    ]
    assert [each["collision_rate"] for each in found] == [0, 1]


@pytest.mark.parametrize(
    ("scenario", "name"), [("car-following", "aida"), ("lane-keeping", "slqg")]
)
def test_a_subclass_that_hands_on_a_built_in_drivers_actions_drives_as_that_driver(scenario, name):
    stock = drivesim.load_agent(name)

    class Relay(type(stock)):
        def decide(self, observations, clocks):
            return super().decide(observations, clocks)

    agents = {"stock": stock, "relay": Relay(stock.model)}
    columns = drivesim.evaluate(scenario, agents, episodes=4, duration=5).columns
    assert columns["relay"]["return"].tolist() == columns["stock"]["return"].tolist()


def test_an_explicit_observe_is_never_overridden_and_the_table_says_who_saw_the_truth():
    def seer(seen):
        return np.zeros((len(seen), 2))

    seer.observe, short = "state", {"episodes": 2, "duration": 1}
    with pytest.raises(DrivesimError, match="needs observe=state, but observe=sensors"):
        drivesim.evaluate("lane-keeping", seer, observe="sensors", **short)
    for result in (
        drivesim.evaluate("lane-keeping", [seer, "idle"], **short),
        drivesim.sweep("lane-keeping", [seer, "idle"], {"speed": [20, 25]}, **short),
    ):
        text = " ".join(repr(result).split())
        assert "seer saw the true state" in text
        assert "idle saw" not in text


@pytest.mark.parametrize(("env_id", "name"), [(LANE, "slqg"), (FOLLOWING, "aida")])
def test_a_driver_with_a_memory_refuses_action_repeat(env_id, name):
    env = gym.make(env_id)
    driver = drivesim.load_agent(name, env)
    action = driver.act(env.reset(seed=0)[0])
    observation = [env.step(action)[0] for _ in range(2)][-1]
    with pytest.raises(DrivesimError, match="action repeat"):
        driver.act(observation)


def test_a_driver_without_one_copes_with_it():
    env = gym.make(FOLLOWING)
    driver = drivesim.load_agent("idm", env, reaction_time=0)
    observation = env.reset(seed=0)[0]
    for step in range(300):
        if step % 3 == 0:
            action = driver.act(observation)
        observation, _, crashed, *_ = env.step(action)
    assert not crashed


def test_a_wrapper_that_changes_actions_is_refused():
    with pytest.raises(DrivesimError, match="own actions"):
        drivesim.load_agent(
            "slqg", gym.wrappers.RescaleAction(gym.make(LANE), np.float32(0), np.float32(1))
        )
    assert drivesim.load_agent("slqg", gym.wrappers.ClipAction(gym.make(LANE))).size == 1


def test_a_users_object_is_not_changed_by_a_run():
    agent = drivesim.load_agent("idm", time_headway=1)
    before = values(drivesim.evaluate("car-following", agent, **STEADY))
    assert score("car-following", agent, driver={"time_headway": 2}, **STEADY) != before
    assert score("car-following", agent, **STEADY) == before
