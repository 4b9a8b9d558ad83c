"""Both human models in a plain Gymnasium loop.

python agents/gymnasium_loop.py
"""

import gymnasium as gym

import drivesim

for name, env_id in [("slqg", "drivesim/LaneKeeping-v2"), ("aida", "drivesim/CarFollowing-v2")]:
    env = gym.make(env_id)
    driver = drivesim.load_agent(name, env)
    observation, info = env.reset(seed=0)
    total, done = 0.0, False
    while not done:
        observation, reward, terminated, truncated, info = env.step(driver.act(observation))
        total, done = total + reward, terminated or truncated
    print(f"{name} earned {total:.0f} and {'crashed' if info['collided'] else 'arrived'}")
