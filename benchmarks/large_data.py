"""Measure fits beyond memory: from a 4 GB file, and on Dask clusters of one and two workers.

    python -m benchmarks.large_data memmap [--gigabytes N] [--csv FILE]
    python -m benchmarks.large_data dask [--csv FILE]

The file goes to the system's temporary folder, and is deleted afterwards.
"""

import argparse
import tempfile
import time
import tracemalloc
from importlib import import_module
from pathlib import Path

import dask.array as da
import numpy as np
import sklearn
from distributed import Client, LocalCluster, wait
from scipy import signal
from sklearn.callback import FitCallback

import skbss
from skbss.metrics import study_index

from .side_by_side import write_table

CHUNK_VALUES = 2**23
N_FITS = 3


def mixing_matrix(n_channels):
    return np.random.default_rng(0).standard_normal((n_channels, n_channels))


def mixed_chunk(seed, n_channels):
    """Mix coloured Laplace sources, which ICA and second-order methods can both separate."""
    shape = n_channels, CHUNK_VALUES // n_channels
    sources = np.random.default_rng([1, seed]).laplace(size=shape)
    for row, pole in zip(sources, np.linspace(-0.6, 0.6, n_channels), strict=True):
        row[:] = signal.lfilter([np.sqrt((1 - pole**2) / 2)], [1, -pole], row)
    return (sources.T @ mixing_matrix(n_channels).T).astype(np.float32)


def memmap_rows(gigabytes, n_channels=16):
    n_chunks, chunk_rows = round(gigabytes * 2**28 / CHUNK_VALUES), CHUNK_VALUES // n_channels
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "recording.f32")
        with path.open("wb") as file:
            for seed in range(n_chunks):
                mixed_chunk(seed, n_channels).tofile(file)
        X = np.memmap(path, np.float32, "r", shape=(n_chunks * chunk_rows, n_channels))
        for method in (skbss.FastICA, skbss.Picard, skbss.EFICA, skbss.JADE, skbss.SOBI):
            tracemalloc.start()
            start = time.perf_counter()
            unmixing = method().fit(X).components_
            seconds, peak = time.perf_counter() - start, tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            with sklearn.config_context(working_memory=0):
                streamed = method().fit(X[:chunk_rows]).components_
            in_memory = method().fit(np.array(X[:chunk_rows])).mixing_
            yield {
                "Estimator": method.__name__,
                "Time, s": f"{seconds:.0f}",
                "Peak allocation, MB": f"{peak / 1e6:.0f}",
                "Index, dB": f"{study_index(unmixing, mixing_matrix(n_channels)):.1f}",
                "Difference": f"{np.abs(streamed @ in_memory - np.eye(n_channels)).max():.0e}",
            }


class Clock(FitCallback):
    """A callback that notes when each step of a fit ends."""

    def __init__(self):
        self.times = []

    def on_fit_task_end(self, estimator, context):
        if context.task_name == "iteration":
            self.times.append(time.perf_counter())


def dask_rows(n_channels=64, n_chunks=48):
    chunk_rows, first_time = CHUNK_VALUES // n_channels, None
    for n_workers in (1, 2):
        options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
        with LocalCluster(n_workers=n_workers, **options) as cluster, Client(cluster) as client:
            X = da.map_blocks(
                lambda block_id: mixed_chunk(block_id[0], n_channels),
                chunks=((chunk_rows,) * n_chunks, (n_channels,)),
                meta=np.empty((0, 0), np.float32),
            ).persist()
            wait(X)
            client.run(lambda: import_module("skbss").__version__)
            runs = []
            for _ in range(N_FITS):
                clock, start = Clock(), time.perf_counter()
                ica = skbss.FastICA().set_callbacks(clock).fit(X)
                runs.append((time.perf_counter() - start, clock.times[-1] - clock.times[-2]))
            seconds, one_iteration = np.median(runs, axis=0)
            sent = client.run(lambda dask_worker: dask_worker.transfer_outgoing_bytes_total)
        first_time = first_time or seconds
        yield {
            "Workers": n_workers,
            "Fit, s": f"{seconds:.1f}",
            "Speed-up": f"{first_time / seconds:.2f}×",
            "Iterations": ica.n_iter_,
            "One iteration, s": f"{one_iteration:.2f}",
            "Sent by workers, MB": f"{sum(sent.values()) / N_FITS / 1e6:.1f}",
            "Index, dB": f"{study_index(ica.components_, mixing_matrix(n_channels)):.2f}",
        }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("part", choices=["memmap", "dask"])
    parser.add_argument("--gigabytes", type=float, default=4, help="the size of the file")
    parser.add_argument("--csv", help="also write the table to this file")
    arguments = parser.parse_args()
    table = []
    for row in memmap_rows(arguments.gigabytes) if arguments.part == "memmap" else dask_rows():
        print(row, flush=True)
        table.append(row)
    write_table(arguments.csv, table)


if __name__ == "__main__":
    main()
