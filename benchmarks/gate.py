"""Links the dev suites and the harder conditions, and fails if a figure falls below the recorded one.

python benchmarks/gate.py DATA [--record] [--model DIR] [--seed N]
"""

import argparse
import json
from functools import partial
from pathlib import Path

from conditions import CONDITIONS, Trial, as_it_is

RECORD = Path(__file__).with_name("recorded_accuracy.json")
# Processors round the transformer's sums differently, which may move a line or two.
SLACK = {"precision": 0.001, "recall": 0.004, "recall_after_review": 0.004}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="holds linking/ and pools/")
    parser.add_argument("--record", action="store_true", help="make today's figures the recorded ones")
    parser.add_argument("--model", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    suites = {folder.name: partial(as_it_is, folder.name) for folder in sorted((arguments.data / "linking").iterdir())}
    trial, found = Trial(arguments.data, arguments.seed, arguments.model), {}
    for name, measure in (suites | CONDITIONS).items():
        figures = measure(trial)
        found[name] = {figure: figures[figure] or 0 for figure in SLACK}
        print(f"{name:14}", *(f"{figure} {value:.4f}" for figure, value in found[name].items()), flush=True)
    if arguments.record:
        RECORD.write_text(json.dumps(found, indent=1) + "\n")
    fallen = [
        f"{name}: {figure} is {found.get(name, {}).get(figure)}, below the recorded {value}"
        for name, figures in json.loads(RECORD.read_text()).items()
        for figure, value in figures.items()
        if found.get(name, {}).get(figure, 0) < value - SLACK[figure]
    ]
    if fallen:
        raise SystemExit("\n".join(fallen))


if __name__ == "__main__":
    main()
