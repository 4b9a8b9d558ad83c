"""A hand-written lane keeper.

drivesim evaluate lane-keeping --agent agents/controller.py:policy --agent slqg
"""

import numpy as np

STEERING_GAIN = 0.02


def policy(observations: np.ndarray) -> np.ndarray:
    """Steer toward the centre, and look at the task until the heading is too uncertain."""
    offset, heading, _, heading_sd, wheel, speed = observations[:, :6].T
    curvature_soon = observations[:, 8:10].mean(axis=1)
    rate = -0.4 * offset - 1.0 * speed * heading - 4.5 * (wheel - curvature_soon / STEERING_GAIN)
    gaze = np.where(heading_sd < 0.005, 1.0, -1.0)
    return np.column_stack([rate, gaze])


policy.observe = "belief"  # the Kalman filter's output instead of raw readings
