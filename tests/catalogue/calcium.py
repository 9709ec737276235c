"""The theory of Graupner and Brunel 2012 for their figure 2, panel DP, on the pairs of calcium.toml.

A weight near 1/2 follows an Ornstein-Uhlenbeck process, set by the times that calcium spends above the thresholds.
The parameters are those of the authors' code, github.com/mgraupe/CalciumBasedPlasticityModel.
"""

import numpy as np

C_PRE, C_POST, TAU_CA, DELAY = 1, 2, 0.02, 0.0137
THETA_P, THETA_D, GAMMA_P, GAMMA_D, SIGMA, TAU = 1.3, 1, 321.808, 200, 2.8284, 150
PAIRS, START = 60, 0.5


def time_above(threshold: float, lag: float) -> float:
    gap = abs(lag - DELAY)
    first, second = (C_PRE, C_POST) if lag > DELAY else (C_POST, C_PRE)
    peaks = np.array([first, first * np.exp(-gap / TAU_CA) + second])
    return float(np.clip(TAU_CA * np.log(peaks / threshold), 0, [gap, np.inf]).sum())


def mean_and_std(lag: float) -> tuple[float, float]:
    up, down = (PAIRS * time_above(threshold, lag) for threshold in (THETA_P, THETA_D))
    pull = GAMMA_P * up + GAMMA_D * down
    goal, kept = GAMMA_P * up / pull, np.exp(-pull / TAU)
    variance = SIGMA**2 * (up + down) / (2 * pull) * (1 - kept**2)
    return float(goal + (START - goal) * kept), float(np.sqrt(variance))


def answers() -> dict[str, list[float]]:
    moments = [mean_and_std(lag / 1000) for lag in (-40, -20, -10, -5, 5, 10, 20)]
    return {"mean": [mean for mean, _ in moments], "std": [std for _, std in moments]}
