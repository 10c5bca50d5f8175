"""Time every estimator, metric and transform, at several sizes and through each interface.

    python -m benchmarks.sweep FAMILY... [--only NAME...] [--csv FILE]

Rows replace those of the same name in FILE, and a summary is written beside it.
"""

import argparse
import time
import warnings
from importlib import import_module
from pathlib import Path

import pandas as pd

from .cases import Timer
from .summary import gaps, summary

FAMILIES = "higher_order cumulants second_order hybrid sparse rooms filters functions".split()  # noqa: SIM905
COLUMNS = ["Name", "Channels", "Samples", "Call", "Seconds", "Peak bytes", "Beside", "Its seconds"]


def measure(case, timer, most_values):
    rows = []
    for size in (size for size in case.sizes if size[0] * size[1] <= most_values):
        for row in case.rows(size, timer):
            rows.append({"Name": case.name, "Channels": size[0], "Samples": size[1]} | row)
            print(_line(rows), flush=True)
    return pd.DataFrame(rows, columns=COLUMNS)


def _line(rows):
    row = rows[-1]
    line = "{Name:22}{Channels:4} × {Samples:<10,}{Call:10}".format(**row)
    line += f"{1e3 * row['Seconds']:10,.2f} ms"
    if "Beside" in row:
        line += f"{row['Seconds'] / row['Its seconds']:8.2f}× {row['Beside']}"
    for smaller in rows:
        same = all(smaller[key] == row[key] for key in ("Channels", "Call"))
        if same and 10 * smaller["Samples"] == row["Samples"]:
            grown = [key for key in ("Seconds", "Peak bytes") if key in row]
            line += "; grew " + " and ".join(f"{row[key] / smaller[key]:.1f}×" for key in grown)
    return line


def cases_of(families):
    return [case for name in families for case in import_module(f".{name}", __package__).CASES]


def record(rows, path):
    """Put one name's rows into the file, and write its summary anew."""
    reasons = {case.name: case.reason for case in cases_of(FAMILIES)}
    earlier = dict(list(pd.read_csv(path).groupby("Name"))) if path.exists() else {}
    tables = earlier | {rows["Name"].iloc[0]: rows}
    rows = pd.concat([tables[name] for name in reasons if name in tables], ignore_index=True)
    rows.to_csv(path, index=False, float_format="%.4g")
    summary(rows, reasons).to_csv(path.with_stem(f"{path.stem}_summary"), index=False)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("families", nargs="+", choices=FAMILIES)
    parser.add_argument("--only", nargs="+", help="the names to run")
    parser.add_argument("--most-values", type=float, default=float("inf"), help="of X")
    parser.add_argument(
        "--cpu", action="store_true", help="CPU time alone, with no searches, for a busy machine"
    )
    parser.add_argument("--no-memory", action="store_true")
    parser.add_argument("--csv", type=Path)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")

    clock = time.process_time if arguments.cpu else time.perf_counter
    timer = Timer(clock, searches=not arguments.cpu, traces=not arguments.no_memory)
    chosen = [
        case
        for case in cases_of(arguments.families)
        if not arguments.only or case.name in arguments.only
    ]
    tables = []
    for case in chosen:
        tables.append(measure(case, timer, arguments.most_values))
        if arguments.csv:
            record(tables[-1], arguments.csv)
    missed = gaps(pd.concat(tables, ignore_index=True), {case.name: case.reason for case in chosen})
    print("\nMissed targets:", missed.round(3).to_string(index=False), sep="\n")


if __name__ == "__main__":
    main()
