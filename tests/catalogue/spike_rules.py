"""NEST's synapses on the spikes of spike_rules.toml, and on the protocol of configs/clopath.toml."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import nest
import numpy as np

DT, START = 0.1, 0.5
PAIRS = {"lambda": 0.01, "alpha": 1.2, "tau_plus": 15.0, "mu_plus": 0.0, "mu_minus": 0.0}
TRIPLETS = {
    "Aplus": 1e-3,
    "Aplus_triplet": 6.2e-3,
    "Aminus": 7e-3,
    "Aminus_triplet": 2.3e-4,
    "tau_plus": 15.0,
    "tau_plus_triplet": 101.0,
}
INHIBITORY = {"eta": 0.01, "tau": 30.0, "alpha": 2 * 3 * 0.03}
REWARDED = {"A_plus": 0.01, "A_minus": 0.012, "tau_plus": 15.0, "tau_c": 1000.0, "tau_n": 200.0, "b": 0.0}
# Where NEST's example of spike pairing departs from NEST's defaults.
CLOPATH_NEURON = {"b": 0.0805, "V_reset": -49.6, "delay_u_bars": 4.0}

Trains = Sequence[Sequence[float]]


def restart() -> None:
    nest.ResetKernel()
    nest.resolution = DT


def drive(neurons: Any, trains: Trains, weight: float = 1.0) -> Any:
    """Makes each train arrive at its neuron."""
    times = [{"spike_times": np.round(np.array(train) - DT, 1)} for train in trains]
    generators = nest.Create("spike_generator", len(trains), times)
    nest.Connect(generators, neurons, "one_to_one", {"delay": DT, "weight": weight})
    return neurons


def learn(pre: Trains, targets: Any, synapse: dict[str, Any], end: float) -> list[float]:
    """The final weights as [post][pre]. NEST updates them only as a spike passes, so one more does at the end."""
    sources = drive(nest.Create("parrot_neuron", len(pre)), [[*train, end] for train in pre])
    nest.Connect(sources, targets, syn_spec={"weight": START, "delay": DT, **synapse})
    nest.Simulate(end + 1)
    return [nest.GetConnections(source, target).weight for target in targets for source in sources]


def imposed(pre: Trains, post: Trains, model: str, shared: dict[str, Any]) -> list[float]:
    restart()
    targets = nest.Create("parrot_neuron", len(post), {"tau_minus": 30.0, "tau_minus_triplet": 125.0})
    # The delay is dendritic, so the target fires that much before the synapse learns of it.
    drive(targets, [[time - DT for time in train] for train in post])
    if model == "stdp_dopamine_synapse":
        shared = {**shared, "volume_transmitter": nest.Create("volume_transmitter")}
        source = drive(nest.Create("parrot_neuron"), [[1300 - DT]])
        nest.Connect(source, shared["volume_transmitter"], syn_spec={"delay": DT})
    nest.SetDefaults(model, {"Wmax": 1.0, **shared})
    # A parrot repeats nothing that reaches its second receptor.
    return learn(pre, targets, {"synapse_model": model, "receptor_type": 1}, end=4000.0)


def clopath(pre: Trains, post: Trains) -> list[float]:
    restart()
    cells = drive(nest.Create("aeif_psc_delta_clopath", len(post), CLOPATH_NEURON), post, weight=80.0)
    return learn(pre, cells, {"synapse_model": "clopath_synapse"}, end=max(pre[0]) + 3000)


def pairing(lag: float) -> list[float]:
    """The relative change after fifteen bursts of five pairs, at each frequency."""
    changes = []
    for gap in (1000 / frequency for frequency in (1, 10, 20, 40, 50)):
        pre = [20 + burst * (5 * gap + 500) + pair * gap for burst in range(15) for pair in range(5)]
        changes.append(clopath([pre], [[time + lag for time in pre]])[0] / START - 1)
    return changes


def answers() -> dict[str, list[float]]:
    spikes = np.loadtxt(Path(__file__).parents[1] / "brian2/inputs.csv", delimiter=",", skiprows=1)
    pre = [list(spikes[spikes[:, 0] == neuron, 1] + 1000) for neuron in range(4)]
    post = [list(spikes[spikes[:, 0] == neuron, 1] + 1000.3) for neuron in range(4, 8)]
    stdp = imposed(pre, post, "stdp_synapse", PAIRS)
    last_spike = INHIBITORY["eta"] * INHIBITORY["alpha"]
    return {
        "stdp": stdp,
        "stdp_nearest": imposed(pre, post, "stdp_nn_symm_synapse", PAIRS),
        "anti_stdp": [2 * START - weight for weight in stdp],
        "triplet": imposed(pre, post, "stdp_triplet_synapse", TRIPLETS),
        "inhibitory": [w + last_spike for w in imposed(pre, post, "vogels_sprekeler_synapse", INHIBITORY)],
        "reward_stdp": imposed(pre, post, "stdp_dopamine_synapse", REWARDED),
        "clopath": clopath(pre, post),
    }
