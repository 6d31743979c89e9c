"""Ray against local mode on ML-10M: python -m benchmarks.ray_overhead [COMMUNITIES...]

With `traffic` instead, it measures the bytes that an epoch moves, and the driver's load.
"""

import statistics
import sys
import tempfile
import time
from collections import Counter

import numpy as np

from benchmarks.common import DATA_SETS, data_folder, load, run_command, show
from cdmf.data.ratings import Ratings
from cdmf.model import pipeline
from cdmf.settings import Settings
from cdmf.solvers.strips import exchange
from cdmf.training.engines.choose import open_engine
from cdmf.training.engines.local import LocalEngine
from cdmf.training.engines.on_ray.parcel import Parcel
from cdmf.training.resources import Resources

REPEATS = 3


def seconds(ratings, communities, engine):
    stages = pipeline.fit(ratings, None, Settings(communities=communities), engine).seconds
    return {"training": stages["training"], "whole fit": sum(stages.values())}


def times(ratings, counts):
    rows = []
    with open_engine(Resources(ray="local")) as on_ray:
        local = LocalEngine(on_ray.threads)
        pipeline.fit(ratings, None, Settings(epochs=1), local)  # loads the kernels
        for count in counts:
            first = seconds(ratings, count, on_ray)
            pairs = [[seconds(ratings, count, x) for x in (local, on_ray)] for _ in range(REPEATS)]
            for stage in first:
                here, there = (
                    statistics.median(x[stage] for x in side) for side in zip(*pairs, strict=True)
                )
                rows.append(
                    {
                        "actors": count,
                        "seconds of": stage,
                        "local": here,
                        "Ray": there,
                        "ratio": there / here,
                        "with actor start": first[stage],
                        "its ratio": first[stage] / here,
                    }
                )
    show(f"ML-10M on {local.threads} threads, Ray already started; medians of {REPEATS}", rows)


def traffic(ratings, counts):
    rows = []
    for count in counts:
        one, two = (bytes_moved(ratings, Settings(communities=count, epochs=n)) for n in (1, 2))
        moved = {way: two[way] - one[way] for way in two}
        hop = moved["actor to actor"] / (count * len(ratings.items))
        rows.append({"actors": count} | moved | {"an item and hop": hop})
    show(f"Bytes an epoch, for {len(ratings.items):,} items", rows)
    print(f"\nThe driver's CPU time for a call: {1000 * seconds_a_call():.2f} ms")
    source = data_folder() / "ml-10m" / DATA_SETS["ml-10m"]
    with tempfile.TemporaryDirectory() as folder:
        fixed, peak = (
            run_command("run", *data, "--ray=local", "--communities=2", folder=folder).peak_mb
            for data in ([], [source])
        )
    each = 1e6 * (peak - fixed) / len(ratings)
    print(f"The driver's peak memory: {peak:.0f} MB, and {fixed:.0f} MB on the built-in sample")
    print(f"The difference: {each:.0f} bytes a rating")


def seconds_a_call(actors=4, epochs=50):
    """Of the driver's CPU, while strips that need no work go round."""

    class Idle:
        def __init__(self, threads):
            pass

        def set_out(self):
            return np.zeros(1 << 16)

        def visit(self, strip):
            return strip

        def come_home(self, strip):
            pass

    with open_engine(Resources(ray="local")) as engine:
        engine.hire(actors, lambda worker: Idle)
        engine.submit_for = lambda taker, *call: engine.submit(*call)  # as between nodes
        began = time.process_time()
        for _ in range(epochs):
            exchange(engine)
        return (time.process_time() - began) / (epochs * actors * (actors + 1))


def bytes_moved(ratings, settings):
    """A fit's calls, weighed as the parcels that Ray would carry."""
    moved = Counter()

    def weight(value):
        parcel = Parcel(value)
        return len(parcel.frame) + sum(buffer.raw().nbytes for buffer in parcel.buffers)

    class Weighing(LocalEngine):
        def _run(self, call):
            for arg in call.args:
                if isinstance(arg, type(call)):
                    moved["actor to actor"] += weight(arg.result)
                else:
                    moved["from the driver"] += weight(arg)
            super()._run(call)

        def gather(self, handles):
            results = super().gather(handles)
            moved["to the driver"] += sum(map(weight, results))
            return results

    pipeline.fit(ratings, None, settings, Weighing(1))
    return moved


if __name__ == "__main__":
    measure = traffic if "traffic" in sys.argv else times
    counts = [int(word) for word in sys.argv[1:] if word.isdecimal()] or [2, 8]
    measure(Ratings.from_table(load("ml-10m")), counts)
