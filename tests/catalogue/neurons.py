"""The neurons of neurons.toml: NEST's own models where it has them, and otherwise SciPy's solution."""

from typing import Any

import nest
import numpy as np
from scipy.integrate import solve_ivp
from scipy.special import expit

from spike_rules import CLOPATH_NEURON

MILLISECONDS = 500.0


def in_nest(model: str, drives: list[float], stated: dict[str, float]) -> list[list[float]]:
    """The times of the spikes in milliseconds, at so short a step that it leaves no error of note."""
    nest.ResetKernel()
    nest.resolution = 0.001
    cells = nest.Create(model, len(drives), [{"I_e": float(drive), **stated} for drive in drives])
    recorders = nest.Create("spike_recorder", len(drives))
    nest.Connect(cells, recorders, "one_to_one")
    nest.Simulate(MILLISECONDS)
    return [[round(float(time), 3) for time in recorder.events["times"]] for recorder in recorders]


def adaptive_lif(drive: float) -> list[float]:
    def slopes(_: float, state: Any) -> list[float]:
        return [(-65 - state[0] + drive) / 20, -state[1] / 100]

    def excess(_: float, state: Any) -> float:
        return float(state[0] - (-50 + state[1]))

    excess.terminal = True  # type: ignore[attr-defined]
    times: list[float] = []
    now, theta = 0.0, 0.0
    while True:
        path = solve_ivp(slopes, (now, MILLISECONDS), [-65, theta], events=excess, rtol=1e-10, atol=1e-10)
        if path.status == 0:
            return times
        now, theta = float(path.t[-1]), path.y[1, -1] + 2
        times.append(round(now, 3))


def adaptive_rate() -> list[float]:
    """The activities every 100 ms, as [time][neuron]. A sample holds the end of its step."""
    drives = np.array([-0.3, 0, 0.3])

    def slopes(_: float, state: Any) -> Any:
        rate, theta = state.reshape(2, -1)
        return np.concatenate([(expit(10 * (drives - theta)) - rate) / 10, 0.002 * (rate - 0.125)])

    times = np.arange(0, MILLISECONDS, 100) + 0.1
    path = solve_ivp(slopes, (0, MILLISECONDS), np.zeros(6), t_eval=times, rtol=1e-10, atol=1e-12)
    return [float(rate) for rate in path.y[:3].T.ravel()]


def spike_times() -> dict[str, list[list[float]]]:
    return {
        "izhikevich": in_nest("izhikevich", [5, 10, 20], {}),
        # Brian2's example of the paper resets to rest, where NEST's default is -60 mV.
        "adex": in_nest("aeif_psc_delta", [700, 900, 1200], {"V_reset": -70.6}),
        "adex_clopath": in_nest("aeif_psc_delta_clopath", [700, 900, 1200], CLOPATH_NEURON),
        "adaptive_lif": [adaptive_lif(drive) for drive in (18, 24, 30)],
        "hodgkin_huxley": in_nest("hh_psc_alpha", [700, 1000, 2000], {}),
    }
