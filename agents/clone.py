"""Clone AIDA from a Minari dataset, and set the clone beside it.

python agents/clone.py [EPISODES]
"""

import sys

import minari
import numpy as np
import torch

import drivesim

episodes = int(sys.argv[1]) if len(sys.argv) > 1 else 600
name = f"drivesim/aida-{episodes}-v0"
if name not in minari.list_local_datasets():
    leads = ["traffic", "stop-and-go", "conflict"]
    drivesim.evaluate(
        "car-following", "aida", episodes=episodes, lead=leads, minari=name, scaled=True
    )

dataset = list(minari.load_dataset(name))
observations = torch.tensor(np.concatenate([episode.observations[:-1] for episode in dataset]))
actions = torch.tensor(np.concatenate([episode.actions for episode in dataset]))

torch.manual_seed(0)
layers = torch.nn.Linear(4, 64), torch.nn.Tanh(), torch.nn.Linear(64, 64), torch.nn.Tanh()
network = torch.nn.Sequential(*layers, torch.nn.Linear(64, 1))
optimiser = torch.optim.Adam(network.parameters(), 1e-3)
for _ in range(5 * episodes):
    batch = torch.randint(len(actions), (512,))
    optimiser.zero_grad()
    torch.nn.functional.mse_loss(network(observations[batch]), actions[batch]).backward()
    optimiser.step()

clone = drivesim.load_agent(network, normalize="scale")
print(
    drivesim.evaluate("car-following", {"aida": "aida", "clone": clone}, episodes=episodes, seed=1)
)
