"""Runs the experiments of this folder in Brian2, and writes inputs.csv and answers.json.

Usage, with Brian2 installed: python tests/brian2/make_answers.py
"""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import brian2 as b2
import numpy as np
from brian2 import ms, mV, nS, pA, pF, second

FOLDER = Path(__file__).parent
INPUTS, NEURONS, MILLISECONDS = 8, 3, 400


@dataclass
class Neuron:
    """Equations with a conductance or current `g`, and what goes with them."""

    equations: str
    options: dict[str, Any]
    initial: dict[str, Any]
    gain: str
    dt: Any = field(default_factory=lambda: 0.1 * ms)


@dataclass
class Rule:
    """`each_step` runs after the resets, as hebb's `dw` does, and `on_late_pre` 13.7 ms after an arrival."""

    equations: str
    on_pre: str
    on_late_pre: str | None = None
    on_post: str | None = None
    each_step: str | None = None


IZHIKEVICH = Neuron(
    """
    dv/dt = (0.04 * v**2 + 5 * v + 140 - u + 3 + 2 * i + g) / ms : 1
    du/dt = 0.02 * (0.2 * v - u) / ms : 1
    dg/dt = -g / (5 * ms) : 1
    """,
    {"threshold": "v >= 30", "reset": "v = -65 + 5 * i; u += 8 - 2 * i"},
    {"v": -65, "u": -13},
    gain="6",
)

ADEX = Neuron(
    """
    dv/dt = (30 * nS * (-70.6 * mV - v) + upswing - u + drive - g * v) / (281 * pF) : volt
    du/dt = (4 * nS * (v + 70.6 * mV) - u) / (144 * ms) : amp
    dg/dt = -g / (5 * ms) : siemens
    upswing = 30 * nS * 2 * mV * exp((v + 50.4 * mV) / (2 * mV)) : amp
    drive = (500 + 200 * i) * pA : amp
    """,
    {"threshold": "v > -38 * mV", "reset": "v = -70.6 * mV; u += 80.5 * pA"},
    {"v": -70.6 * mV},
    gain="10 * nS",
)

HODGKIN_HUXLEY = Neuron(
    """
    dv/dt = (sodium + potassium + leak + 200 * pA * i - g * v) / (100 * pF) : volt
    dm/dt = ((1 - m) / exprel(-(v / mV + 40) / 10) - m * 4 * exp(-(v / mV + 65) / 18)) / ms : 1
    dh/dt = ((1 - h) * 0.07 * exp(-(v / mV + 65) / 20) - h / (1 + exp(-(v / mV + 35) / 10))) / ms : 1
    dn/dt = ((1 - n) * 0.1 / exprel(-(v / mV + 55) / 10) - n * 0.125 * exp(-(v / mV + 65) / 80)) / ms : 1
    dg/dt = -g / (5 * ms) : siemens
    sodium = 12000 * nS * m**3 * h * (50 * mV - v) : amp
    potassium = 3600 * nS * n**4 * (-77 * mV - v) : amp
    leak = 30 * nS * (-54.387 * mV - v) : amp
    """,
    {"threshold": "v > 0 * mV", "refractory": 3 * ms},
    {"v": -65 * mV, "m": 0.0529, "h": 0.5961, "n": 0.3177},
    gain="10 * nS",
    dt=0.025 * ms,
)

TRACES = """
    dbefore/dt = -before / (20 * ms) : 1 (event-driven)
    dafter/dt = -after / (20 * ms) : 1 (event-driven)
"""

STDP = Rule(
    TRACES,
    on_pre="w = clip(w - 0.03 * after, 0, 1); before += 1",
    on_post="w = clip(w + 0.025 * before, 0, 1); after += 1",
)

# Brian2 cannot delay a variable, so the filtered voltages of the latest 4 ms move down a chain of them.
LATE = 40
CHAIN = "\n".join(f"{name}{k} = {name}{k - 1}" for name in ("minus", "plus") for k in range(LATE, 0, -1))

CLOPATH = Rule(
    "xbar : 1\n u_minus : 1\n u_plus : 1\n spike_left : 1\n"
    + "\n".join(f"minus{k} : 1\n plus{k} : 1" for k in range(LATE + 1)),
    on_pre=f"w = clip(w - 14e-5 * minus{LATE}, 0, 1); xbar += 1",
    on_post="spike_left = 20",
    each_step=f"""
now = 33 * int(spike_left > 0) + v_post / mV * int(spike_left <= 0)
u_minus += int(t == 0 * ms) * now
u_plus += int(t == 0 * ms) * now
w = clip(w + dt * 8e-5 * xbar / (15 * ms) * clip(now + 45.3, 0, inf) * plus{LATE}, 0, 1)
minus0 = clip(u_minus + 70.6, 0, inf)
plus0 = clip(u_plus + 70.6, 0, inf)
{CHAIN}
u_minus += (1 - exp(-dt / (10 * ms))) * (now - u_minus)
u_plus += (1 - exp(-dt / (7 * ms))) * (now - u_plus)
xbar *= exp(-dt / (15 * ms))
spike_left -= 1
""",
)

CALCIUM = Rule(
    "calcium : 1",
    on_pre="",
    on_late_pre="calcium += 1",
    on_post="calcium += 2",
    each_step="""
    midstep = calcium * exp(-dt / (40 * ms))
    pushed = 321.808 * (1 - w) * int(midstep > 1.3) - 200 * w * int(midstep > 1)
    w = clip(w + dt * (pushed - w * (1 - w) * (0.5 - w)) / (150 * second), 0, 1)
    calcium *= exp(-dt / (20 * ms))
    """,
)

CASES = {
    "izhikevich_euler": (IZHIKEVICH, "euler", STDP),
    "izhikevich_rk2": (IZHIKEVICH, "rk2", STDP),
    "izhikevich_rk4": (IZHIKEVICH, "rk4", STDP),
    "adex_euler": (ADEX, "euler", STDP),
    "adex_rk2": (ADEX, "rk2", STDP),
    "hodgkin_huxley_exponential_euler": (HODGKIN_HUXLEY, "exponential_euler", STDP),
    "hodgkin_huxley_rk4": (HODGKIN_HUXLEY, "rk4", STDP),
    "clopath": (ADEX, "euler", CLOPATH),
    "calcium": (ADEX, "euler", CALCIUM),
}


def run(neuron: Neuron, method: str, rule: Rule, trains: Any) -> dict[str, Any]:
    """The steps in which each neuron fired, and the final weights as [post][pre]."""
    b2.defaultclock.dt = neuron.dt
    inputs = b2.SpikeGeneratorGroup(INPUTS, trains[:, 0], trains[:, 1] * ms)
    cells = b2.NeuronGroup(NEURONS, neuron.equations, method=method, **neuron.options)
    cells.set_states(neuron.initial)
    on_pre, delay = {"pre": f"g_post += {neuron.gain} * w\n{rule.on_pre}"}, {"pre": 1 * ms}
    if rule.on_late_pre:
        on_pre["late"], delay["late"] = rule.on_late_pre, 14.7 * ms
    model = f"w : 1\n{rule.equations}"
    synapses = b2.Synapses(inputs, cells, model, on_pre=on_pre, on_post=rule.on_post, delay=delay)
    synapses.connect()
    synapses.w = "0.3 + 0.05 * i + 0.02 * j"
    if rule.each_step:
        synapses.run_regularly(rule.each_step, when="end")
    spikes = b2.SpikeMonitor(cells)
    units = {"ms": ms, "mV": mV, "nS": nS, "pA": pA, "pF": pF, "second": second}
    b2.Network(inputs, cells, synapses, spikes).run(MILLISECONDS * ms, namespace=units)
    steps = [np.rint(train / neuron.dt).astype(int).tolist() for train in spikes.spike_trains().values()]
    return {"spikes": steps, "weights": synapses.w[:].reshape(INPUTS, NEURONS).T.ravel().tolist()}


def main() -> None:
    b2.prefs.codegen.target = "numpy"
    trains = np.argwhere(np.random.default_rng(1).random((INPUTS, MILLISECONDS)) < 0.03)
    np.savetxt(FOLDER / "inputs.csv", trains, "%d", ",", header="neuron,time", comments="")
    lines = [f'"{name}": {json.dumps(run(*case, trains))}' for name, case in CASES.items()]
    text = ",\n".join([f'"brian2": "{b2.__version__}"', *lines])
    (FOLDER / "answers.json").write_text(f"{{\n{text}\n}}\n")


if __name__ == "__main__":
    main()
