"""Your own Stable-Baselines3 script, then a comparison with the human models.

python agents/train_sb3.py [STEPS]
"""

import sys

import gymnasium as gym
from stable_baselines3 import PPO

import drivesim

env = drivesim.ScaleObservation(gym.make("drivesim/CarFollowing-v2"))
model = PPO("MlpPolicy", env, seed=0)
model.learn(int(sys.argv[1]) if len(sys.argv) > 1 else 100_000)
model.save("ppo.zip")

print(drivesim.evaluate("car-following", ["ppo.zip", "aida", "idm"], episodes=200))
