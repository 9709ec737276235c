"""The rules on activities in their textbook matrix forms, on the input of rate_rules.toml."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[np.float64]
ETA, DECAY, TAU, GOAL, TAU_FAST, TAU_SLOW = 0.005, 0.002, 30, 0.5, 100, 500


@dataclass
class Moment:
    """What a rule can read in one step. Activities are columns."""

    w: Array
    slow: Array
    x: Array
    y: Array
    target: Array
    mean_x: Array
    mean_y: Array
    mean_y2: Array


RULES: dict[str, Callable[[Moment], Array]] = {
    "hebb": lambda m: ETA * m.y @ m.x.T,
    "anti_hebb": lambda m: -ETA * m.y @ m.x.T,
    "covariance": lambda m: ETA * (m.y - m.mean_y) @ (m.x - m.mean_x).T,
    "anti_covariance": lambda m: -ETA * (m.y - m.mean_y) @ (m.x - m.mean_x).T,
    "hebb_decay": lambda m: ETA * m.y @ m.x.T - DECAY * m.w,
    "supervised_hebb": lambda m: m.target @ m.x.T,
    "smoothing": lambda m: ETA * (m.target @ m.x.T - m.w),
    "delta": lambda m: ETA * (m.target - m.y) @ m.x.T,
    "oja": lambda m: ETA * (m.y @ m.x.T - m.y**2 * m.w),
    "sanger": lambda m: ETA * (m.y @ m.x.T - np.tril(m.y @ m.y.T) @ m.w),
    "bcm": lambda m: ETA * (m.y * (m.y - m.mean_y2)) @ m.x.T,
    "instar": lambda m: ETA * m.y * (m.x.T - m.w),
    "outstar": lambda m: ETA * (m.y - m.w) * m.x.T,
    "scaling": lambda m: ETA * (GOAL - m.mean_y) / GOAL * m.w,
    "decay": lambda m: -DECAY * m.w,
    "consolidation": lambda m: ETA * m.y @ m.x.T + (m.slow - m.w) / TAU_FAST,
}


def final_weights(rule: Callable[[Moment], Array]) -> list[float]:
    w, slow = np.array([[0.3, -0.1, 0.2], [0.1, 0.4, 0.25]]), np.zeros((2, 3))
    inputs, outputs = np.arange(3)[:, None], np.arange(2)[:, None]
    means: list[Array] = []
    for n in range(400):
        x = 0.3 + np.sin(0.1 * (inputs + 1) * n + inputs)
        y = w @ x
        averaged = [x, y, y**2]
        means = means or averaged
        change = rule(Moment(w, slow, x, y, np.cos(0.07 * n + outputs), *means))
        means = [now + (mean - now) * np.exp(-1 / TAU) for mean, now in zip(means, averaged, strict=True)]
        w, slow = w + change, w + (slow - w) * np.exp(-1 / TAU_SLOW)
    return [float(weight) for weight in w.ravel()]


def answers() -> dict[str, list[float]]:
    return {name: final_weights(rule) for name, rule in RULES.items()}
