"""Time skbss and a peer in turns, and tabulate speed, accuracy and memory."""

import argparse
import csv
import time
import tracemalloc
import warnings
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from skbss import metrics

from . import problems


def separation(unmixing, problem):
    if problem.mixing is None:
        return "MIR, bits", metrics.mutual_information_reduction(unmixing, problem.X)
    return "index, dB", metrics.study_index(unmixing, problem.mixing)


class Row(NamedTuple):
    """One comparison.

    ``contender(problem, seed)`` and ``peer(problem, seed)`` prepare, untimed, a call that is timed.
    ``measure(result, problem)`` turns what that returns into a unit and a figure.
    """

    name: str
    peer_name: str
    problem: str
    contender: Callable
    peer: Callable
    measure: Callable = separation
    most_seeds: int | None = None  # for a peer that has no seed, and is slow


def seconds_and_result(call):
    """Repeat a quick call for half a second, and take the median."""
    time.sleep(0.2)  # BLAS threads spin for a while after the other program's last call
    times = []
    while sum(times) < 0.5:
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
    return np.median(times), result


def peak_bytes(call):
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def compare(row, make_problem, n_seeds):
    times, accuracies = [], []
    for seed in range(n_seeds)[: row.most_seeds]:
        problem = make_problem(seed=seed)
        calls = [prepare(problem, seed) for prepare in (row.contender, row.peer)]
        seconds, results = zip(*map(seconds_and_result, calls), strict=True)
        units, values = zip(*(row.measure(result, problem) for result in results), strict=True)
        times.append(seconds)
        accuracies.append(values)
    seconds, accuracy = np.median(times, axis=0), np.median(accuracies, axis=0)
    memory = [peak_bytes(call) / problem.X.nbytes for call in calls]
    return {
        "skbss": row.name,
        "Peer": row.peer_name,
        "Problem": row.problem,
        "Speed-up": f"{seconds[1] / seconds[0]:.1f}×",
        "Time, ms": " / ".join(f"{1e3 * s:,.{2 if s < 0.01 else 0}f}" for s in seconds),
        "Accuracy": f"{accuracy[0]:.2f} / {accuracy[1]:.2f} ({units[0]})",
        "Memory": f"{memory[0]:.2f} / {memory[1]:.2f}",
    }


def main(description, rows, makers):
    """Run the rows from the command line. `makers` turns a name and a seed into a problem."""
    parser = argparse.ArgumentParser(description=description.splitlines()[0])
    parser.add_argument("--only", default="", help="run the rows that mention this")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--csv", help="also write the table to this file")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")

    print("Pairs are skbss / peer. Memory is the peak allocation over the input's size.")
    table = []
    for row in rows:
        if arguments.only not in " ".join(row[:3]):
            continue
        try:
            table.append(compare(row, makers[row.problem], arguments.seeds))
        except problems.MissingRecordings as error:
            print(f"{row.name} on {row.problem} is skipped: {error}")
            continue
        for line in [table[0].keys()] * (len(table) == 1) + [table[-1].values()]:
            print("{:21}{:29}{:22}{:>8}  {:16}{:30}{}".format(*line), flush=True)
    write_table(arguments.csv, table)


def write_table(path, table):
    """Write rows, each a dict, as CSV, if there is a path."""
    if path and table:
        with open(path, "w", newline="", encoding="utf-8") as file:
            writer = csv.DictWriter(file, table[0], lineterminator="\n")
            writer.writeheader()
            writer.writerows(table)
