"""The built-in agents by name. This module is light, so that listing them is instant."""

BUILT_IN = {
    "slqg": ("lane-keeping", "human model: Kalman belief, soft-optimal steering and glances"),
    "slqg-population": ("lane-keeping", "the same, with a different driver in each episode"),
    "lqg-optimal": ("lane-keeping", "Kalman filter, LQR and the best periodic glances"),
    "lqg-road": ("lane-keeping", "the same controller with its eyes always on the road"),
    "aida": ("car-following", "human model: active inference, tuned in closed loop"),
    "aida-map": ("car-following", "active inference, by the paper's estimator alone"),
    "idm": ("car-following", "the Intelligent Driver Model, calibrated in closed loop"),
    "bc-mlp": ("car-following", "behaviour cloning with a feed-forward network"),
    "bc-rnn": ("car-following", "behaviour cloning with a recurrent network"),
    "random": ("both", "uniformly random actions"),
    "idle": ("both", "hands and feet off, eyes on the road"),
}
