"""Ray against local mode on ML-10M: python -m benchmarks.ray_overhead [COMMUNITIES...]

With `traffic` instead, it measures the bytes that an epoch moves and the driver's peak memory.
"""

import resource
import statistics
import sys
from collections import Counter

from benchmarks.common import load, show
from cdmf.data.ratings import Ratings
from cdmf.model import pipeline
from cdmf.settings import Settings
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
    with open_engine(Resources(ray="local")) as engine:
        pipeline.fit(ratings, None, Settings(), engine)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024  # Linux counts KiB
    for count in counts:
        one, two = (bytes_moved(ratings, Settings(communities=count, epochs=n)) for n in (1, 2))
        rows.append({"actors": count} | {way: two[way] - one[way] for way in two})
    show(f"Bytes an epoch, for {len(ratings.items):,} items", rows)
    print(f"\nDriver's peak memory: {peak / 1e6:.0f} MB, {peak / len(ratings):.0f} bytes a rating")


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
