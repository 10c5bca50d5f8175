"""Run the survey of `reliability` on the second-order estimators, each on sources of its model.

python -m benchmarks.reliability_second_order [--problems N] [--first-seed N] [--csv FILE]
"""

import argparse

import pandas as pd

from .reliability import draw, outcome, summary

MODELS = {
    ("autoregressive", "waves", "speech", "music"): ["AMUSE", "SOBI", "WASOBI"],
    ("modulated", "speech", "music"): ["BGSEP"],
    ("autoregressive", "modulated", "speech", "music"): ["SONS", "BARBI"],
}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--problems", type=int, default=500)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--csv")
    arguments = parser.parse_args()

    seeds, rows = range(arguments.first_seed, arguments.first_seed + arguments.problems), []
    for kinds, names in MODELS.items():
        problems = [draw(seed, kinds) for seed in seeds]
        for name in names:
            outcomes = pd.DataFrame([outcome(name, drawn) for drawn in problems])
            rows.append({"Estimator": name, **summary(outcomes)})
    table = pd.DataFrame(rows)
    print(table.to_string(index=False))
    if arguments.csv:
        table.to_csv(arguments.csv, index=False)


if __name__ == "__main__":
    main()
