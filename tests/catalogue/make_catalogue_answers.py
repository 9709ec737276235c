"""Writes answers.json: what other programs give for each entry of the catalogue.

Usage, with NEST and SciPy installed: python tests/catalogue/make_catalogue_answers.py
"""

import json
from pathlib import Path
from typing import Any

import nest

import calcium
import neurons
import rate_rules
import spike_rules


def main() -> None:
    nest.verbosity = nest.VerbosityLevel.ERROR
    groups: dict[str, dict[str, Any]] = {
        "versions": {"nest": nest.__version__},
        "rate_rules": rate_rules.answers(),
        "spike_rules": spike_rules.answers(),
        "clopath_pairing": {"pre_first": spike_rules.pairing(10), "post_first": spike_rules.pairing(-10)},
        "calcium": calcium.answers(),
        "spike_times": neurons.spike_times(),
        "activities": {"adaptive_rate": neurons.adaptive_rate()},
    }
    blocks = []
    for group, answers in groups.items():
        lines = ",\n".join(f'  "{name}": {json.dumps(answer)}' for name, answer in answers.items())
        blocks.append(f'"{group}": {{\n{lines}\n}}')
    text = ",\n".join(blocks)
    Path(__file__).with_name("answers.json").write_text(f"{{\n{text}\n}}\n")


if __name__ == "__main__":
    main()
