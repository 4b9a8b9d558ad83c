"""What the one controller protocol gives every driver, and every assistance system."""

import copy
import pickle

import gymnasium as gym
import numpy as np
import pytest
from helpers import DRIVING_V1, FOLLOWING_V2, LANE_V2, started

import drivesim
from drivesim import AgentError


class Counting:
    """A user's follower whose memory drivesim cannot see. It brakes more at each decision."""

    def reset(self, size):
        self.last_gap, self.count = np.zeros(size), np.zeros(size)

    def act(self, observations):
        is_new = observations[:, 0] == 50
        self.count = np.where(is_new, 0, self.count + 1)
        return -0.01 * (self.count + 1)


@pytest.mark.parametrize(
    "agent", ["slqg+aida", "slqg-population+bc-rnn", "two-point+idm", ("slqg", Counting)]
)
def test_a_joined_driver_gives_the_same_episodes_in_a_vector_env_as_in_single_ones(agent):
    def load(env):
        is_named = isinstance(agent, str)
        return drivesim.load_agent(agent if is_named else drivesim.Joined(*agent), env)

    # The episodes last 26, 33 and 47 steps, so the rows fall out of step with each other.
    settings = {"duration": [1.04, 1.32, 1.88], "gap": 50, "lead": "constant"}
    settings["observe"] = "belief"
    envs = gym.make_vec(DRIVING_V1, 4, autoreset_mode="same-step", **settings)
    driver, observations, together = load(envs), envs.reset(seed=3)[0], []
    for _ in range(150):
        observations, rewards, *_ = envs.step(driver.act(observations))
        together.append(rewards)
    for row in range(4):
        env = gym.make(DRIVING_V1, **settings)
        driver, observation, alone = load(env), env.reset(seed=3 + row)[0], []
        for _ in range(150):
            observation, reward, terminated, truncated, _ = env.step(driver.act(observation))
            alone.append(reward)
            if terminated or truncated:
                observation = env.reset()[0]
        assert np.array(together)[:, row] == pytest.approx(alone, abs=1e-3)


def warn_after_two_seconds(sensors, controls):
    return sensors["time"] >= 2, {}


@pytest.mark.parametrize(
    ("env_id", "agent"),
    [
        (LANE_V2, "slqg"),
        (LANE_V2, "two-point"),
        (FOLLOWING_V2, "idm"),
        (FOLLOWING_V2, "aida-population"),
        (DRIVING_V1, "slqg-population+aida"),
    ],
)
def test_drivers_who_move_their_own_eyes_heed_a_warning(env_id, agent):
    form = {"observe": "belief"} if agent == "two-point" else {}
    envs = gym.make_vec(env_id, 200, display="N", assist=warn_after_two_seconds, **form)
    driver, observations = drivesim.load_agent(agent, envs), envs.reset(seed=0)[0]
    rate, away = envs.unwrapped.settings.rate, []
    for _ in range(5 * rate):
        observations, *_, info = envs.step(driver.act(observations))
        away.append(np.mean(info["gaze"] > 0))
    assert away[round(2.3 * rate)] > 0.2  # The response takes 0.4 s.
    assert max(away[3 * rate :]) == 0


def test_aidas_foot_stays_its_own_while_a_system_brakes_the_car():
    def asked(braking):
        def brake(sensors, controls):
            return False, {"pedal": np.where(sensors["time"] < 1, braking, controls["pedal"])}

        env = gym.make(FOLLOWING_V2, lead="constant", speed=25, gap=400, assist=brake)
        driver = drivesim.load_agent("aida", env, deterministic=True, pedal_lag=0.5)
        observation, pedals = env.reset(seed=0)[0], []
        for _ in range(10):
            pedals.append(driver.act(observation))
            observation = env.step(pedals[-1])[0]
        return np.ravel(pedals)

    assert asked(-4 / 9) == pytest.approx(asked(0), abs=0.01)
    assert (asked(-4 / 9) > 0).all()


def test_a_system_says_which_controls_it_takes_even_where_it_agrees_with_the_driver():
    def cruise(sensors, controls):
        return False, {"pedal": 0.0}, {"pedal": sensors["time"] < 0.25}

    env = started(FOLLOWING_V2, lead="constant", assist=cruise)
    steps = [env.step([pedal])[4] for pedal in (0, 1, 0, 1)]
    assert [info["intervening"] for info in steps] == [1, 1, 1, 0]
    assert [info["acceleration"] for info in steps] == pytest.approx([0, 0, 0, 4])


def test_a_system_decides_at_its_own_rate_from_each_episodes_start():
    def stepwise(sensors, controls, memory):
        memory[:, 0] += 1
        return False, {"pedal": memory[:, 0] / 40}

    stepwise.rate = 2
    settings = {"lead": "constant", "gap": 200, "duration": [0.7, 1.3], "assist": stepwise}
    envs = gym.make_vec(FOLLOWING_V2, 6, autoreset_mode="same-step", **settings)
    envs.reset(seed=0)
    for _ in range(60):
        steps = envs.unwrapped.clocks["step"].copy()
        *_, truncated, info = envs.step(np.zeros((6, 1)))
        expected = 0.1 * (steps // 5 + 1)
        assert info["acceleration"][~truncated] == pytest.approx(expected[~truncated])


def test_an_unknown_control_is_answered_with_the_known_ones():
    env = started(DRIVING_V1, assist=lambda sensors, controls: (False, {"brake": 1}))
    with pytest.raises(AgentError, match="'brake'; the controls are steering_rate and pedal"):
        env.step([0, 0, 0])


def test_declared_memory_is_zeroed_at_each_episodes_start():
    class Ramping(drivesim.Agent):
        def prepare(self):
            self.steps = self.remember()

        def decide(self, observations, clocks):
            self.steps += 1
            return self.steps[:, None] / 40

    env = gym.make(FOLLOWING_V2, lead="constant", duration=0.3)
    driver = drivesim.load_agent(Ramping(), env)
    for _ in range(2):
        observation = env.reset()[0]
        found = [env.step(driver.act(observation))[4]["acceleration"] for _ in range(3)]
        assert found == pytest.approx([0.1, 0.2, 0.3])


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
@pytest.mark.parametrize("agent", ["slqg-population+aida", "two-point+idm"])
def test_a_copy_of_an_env_and_its_driver_drives_on_by_itself(agent, duplicate):
    def drive(env, driver, observation, steps):
        seen = [observation]
        for _ in range(steps):
            seen.append(env.step(driver.act(seen[-1]))[0])
        return np.array(seen)

    env = gym.make(DRIVING_V1, observe="belief", assist="fcw+lka")
    driver = drivesim.load_agent(agent, env)
    # After 12 steps the follower holds its pedal, and its next tick falls between two steps.
    state = env, driver, drive(env, driver, env.reset(seed=0)[0], 12)[-1]
    copied = duplicate(state)
    np.testing.assert_array_equal(drive(*copied, 50), drive(*state, 50))


def test_later_steps_change_no_observation_or_action_that_an_agent_or_its_user_has_kept():
    class Keeping(drivesim.Agent):
        def prepare(self):
            self.kept = []

        def decide(self, observations, clocks):
            self.kept.append(observations)
            return np.full((self.size, 1), len(self.kept) / 8)

    envs = gym.make_vec(FOLLOWING_V2, 2)
    driver = drivesim.load_agent(Keeping(), envs)
    shown, actions = [envs.reset(seed=0)[0]], []
    for _ in range(4):
        actions.append(driver.act(shown[-1]))
        shown.append(envs.step(actions[-1])[0])
    np.testing.assert_array_equal(driver.kept, shown[:-1])
    assert [action[0, 0] for action in actions] == [1 / 8, 2 / 8, 3 / 8, 4 / 8]


def test_what_a_users_driver_keeps_from_its_start_or_its_inputs_stays_as_it_was():
    class Starting(drivesim.Agent):
        def begin(self, rows, signals, clocks):
            self.speeds = self.named(signals)["speed"]

        def decide(self, observations, clocks):
            return np.ones((1, 1))

    kept = []

    @drivesim.driver()
    def logging(gap, speed):
        kept.append(speed)
        return 0 * gap + 2

    for agent in (logging, Starting()):
        env = gym.make(FOLLOWING_V2, lead="constant", speed=20)
        driver, observation = drivesim.load_agent(agent, env), env.reset(seed=0)[0]
        for _ in range(3):
            observation = env.step(driver.act(observation))[0]
    assert np.ravel(kept[-3:]) == pytest.approx([20, 20.2, 20.4])
    assert driver.speeds == [20]


def test_a_users_lane_keeper_is_shown_the_lead_before_each_decision():
    class Wary(drivesim.Agent):
        def watch_lead(self, lead):
            self.gaps = lead["gap"]

        def decide(self, observations, clocks):
            return np.column_stack([self.gaps / 100, [-1]])

    env = gym.make(DRIVING_V1, gap=50)
    driver = drivesim.load_agent(drivesim.Joined(Wary(), "idm"), env)
    assert driver.act(env.reset(seed=0)[0])[0] == 0.5


def test_a_built_in_drivers_decide_goes_by_the_clocks_that_it_is_given():
    class Outer(drivesim.Agent):
        observes = ("belief",)

        def reset(self, env):
            super().reset(env)
            self.inner = drivesim.load_agent("two-point", env)
            self.decide = self.inner.decide

    def actions(agent):
        envs = gym.make_vec(LANE_V2, 2, "sync", observe="belief", display=None)
        driver, observations, taken = drivesim.load_agent(agent, envs), envs.reset(seed=0)[0], []
        for _ in range(9):
            taken.append(driver.act(observations))
            observations = envs.step(taken[-1])[0]
        return taken

    np.testing.assert_array_equal(actions(Outer()), actions("two-point"))
