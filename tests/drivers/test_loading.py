import json
import sys

import gymnasium as gym
import numpy as np
import pytest
from helpers import BELIEF, FOLLOWING, ROOT, following_table, python, score, values

import drivesim
from drivesim import AgentError, DrivesimError
from drivesim.drivers.registry import drivers

SOURCE = """
import numpy as np
from gains import GAIN

def function(seen):
    return GAIN * seen[:, 1:2]

class Stateful:
    def reset(self, size):
        self.size = size
    def act(self, seen):
        return function(seen).reshape(self.size, 1)

class Predicting:
    def predict(self, seen, deterministic=False):
        return function(seen) * deterministic, None

def failing(seen):
    failing.calls = getattr(failing, "calls", 0) + 1
    return function(seen) * (1 / (4 - failing.calls))
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    (tmp_path / "my_agents.py").write_text(SOURCE)
    (tmp_path / "gains.py").write_text("GAIN = 0.2")
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.parametrize("name", drivers())
def test_every_listed_agent_drives_its_scenario(name):
    kind = drivers()[name].agent
    data = {"data": following_table()} if kind.is_person else {}
    run = drivesim.evaluate(kind.scenario or "car-following", name, episodes=3, duration=1, **data)
    assert (run.columns[name]["duration"] == 1).all()
    assert np.isfinite(run.columns[name]["return"]).all()


def test_all_kinds_of_user_agent_drive_alike(folder):
    names = ["my_agents.py:function", "my_agents.py:Stateful", "my_agents:Predicting"]
    result = drivesim.evaluate(
        "car-following", [*names, lambda seen: 0.2 * seen[:, 1]], episodes=20
    )
    assert len({values(result, name)["return"] for name in result.records}) == 1


def test_a_users_exception_is_reported_as_theirs(folder):
    message = r"your agent .*failing failed at step 3 of episode 0: ZeroDiv.*agents.py, line 20"
    with pytest.raises(AgentError, match=message):
        score("car-following", "my_agents.py:failing", episodes=1)


@pytest.mark.parametrize(
    ("agent", "message"),
    [
        (
            lambda seen: np.zeros((len(seen), 3)),
            r"step 0 of episode 0 .*shape \(9, 3\), expected \(9, 2\)",
        ),
        (
            lambda seen: np.where(np.arange(18).reshape(9, 2) == 14, np.nan, 0),
            "step 0 of episode 7: .*NaN",
        ),
    ],
)
def test_a_wrong_action_is_reported_with_step_and_episode(agent, message):
    with pytest.raises(AgentError, match=message):
        score("lane-keeping", agent, episodes=9)


def test_an_agent_chooses_its_own_form():
    def looks_at_the_cluster(seen):
        assert seen.shape[1] == 11
        return {"steering_rate": np.zeros((len(seen), 1)), "gaze": np.full(len(seen), 2)}

    looks_at_the_cluster.observe, looks_at_the_cluster.actions = "state", "hybrid"
    result = drivesim.evaluate(
        "lane-keeping", [looks_at_the_cluster, "slqg"], episodes=4, duration=2
    )
    assert set(result.drive(1)["gaze"][1:]) == {2}


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("aidaa", "did you mean 'aida'"),
        ("missing.json", "no file missing.json"),
        ("my_agents.py", "name the agent inside"),
        ("my_agents.py:functoin", "did you mean 'function'"),
        ("my_agents.py:GAIN", "is no agent"),
        ("nowhere:policy", "No module named"),
        ("slqg", "slqg drives lane-keeping, not car-following"),
    ],
)
def test_a_wrong_agent_is_explained(folder, name, message):
    with pytest.raises(DrivesimError, match=message):
        score("car-following", name)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda model: model.update(version=3), "upgrade drivesim"),
        (lambda model: model.update(kind="kitt"), "kind of model"),
        (lambda model: model.pop("ranges"), "damaged"),
        (lambda model: model["parameters"]["first_logits"].pop(), "first_logits.*shape"),
        (lambda model: model["parameters"].update(log_horizon=float("nan")), "not finite"),
    ],
)
def test_a_damaged_model_file_is_refused(tmp_path, damage, message):
    content = drivesim.load_agent("aida").model.content()
    damage(content)
    (tmp_path / "model.json").write_text(json.dumps(content))
    with pytest.raises(DrivesimError, match=message):
        drivesim.load_agent(tmp_path / "model.json")


def test_an_agent_says_what_it_needs_of_a_plain_env():
    with pytest.raises(DrivesimError, match="observe='sensors'"):
        drivesim.load_agent("slqg", gym.make(BELIEF, observe="state"))
    with pytest.raises(DrivesimError, match="without a wrapper"):
        drivesim.load_agent("idm", gym.wrappers.NormalizeObservation(gym.make(FOLLOWING)))
    with pytest.raises(DrivesimError, match=r"agent\.reset\(env\)"):
        drivesim.load_agent("idm").act(gym.make(FOLLOWING).reset()[0])


def test_driving_loads_no_heavy_library():
    script = (
        "import sys, drivesim; drivesim.evaluate('car-following', ['aida', 'bc-rnn'], episodes=2);"
        "print({'pygame', 'matplotlib', 'jax', 'torch', 'pandas'} & set(sys.modules))"
    )
    assert python("-c", script).stdout.strip() == "set()"


def test_the_hand_written_example_keeps_its_lane():
    found = score("lane-keeping", f"{ROOT}/agents/controller.py:policy", episodes=100)
    assert found["collision_rate"] == 0
    assert found["score"] > 0.5


def test_the_plain_loop_example_runs():
    lines = python(ROOT / "agents/gymnasium_loop.py").stdout.splitlines()
    assert [line.split()[0] for line in lines] == ["slqg", "aida"]


def test_reset_gets_only_what_it_asks_for():
    calls = []

    class Seeded:
        def reset(self, gap=30.0, seed=None, num_envs=1):
            calls.append((gap, seed, num_envs))

        def act(self, seen):
            return np.zeros(len(seen))

    for seed in (0, 0, 1):
        score("car-following", Seeded(), episodes=7, seed=seed)
    assert calls[0] == calls[1] != calls[2]
    assert calls[0][::2] == (30, 7)


def test_an_agent_that_exits_has_failed():
    with pytest.raises(AgentError, match="SystemExit"):
        score("car-following", lambda seen: sys.exit(0), episodes=1)


def test_an_agents_own_packages_travel_with_it(tmp_path):
    (tmp_path / "my_parts").mkdir()
    (tmp_path / "my_parts/__init__.py").write_text("def pedal(seen, k):\n    return k * seen[:, 1]")
    source = "import functools, my_parts\npolicy = functools.partial(my_parts.pedal, k=0.2)"
    (tmp_path / "mine.py").write_text(source)
    agent = drivesim.load_agent(f"{tmp_path}/mine.py:policy")
    (tmp_path / "packed").write_bytes(agent.portable())
    script = f"import pickle; pickle.load(open({str(tmp_path / 'packed')!r}, 'rb'))"
    assert python("-c", script).returncode == 0
