"""LIBMF through PyPI's `libmf`, which must be built with AVX; docs/performance.md says how."""

import contextlib
import sys

import numpy as np

from benchmarks.common import rmse, timed

with contextlib.redirect_stdout(sys.stderr):  # it prints where its library is
    from libmf import mf

# LIBMF's fastest settings found for each RMSE on ML-10M.
BEST = {
    0.780: {"k": 64, "eta": 0.1, "nr_iters": 5, "penalty": 0.02},
    0.775: {"k": 128, "eta": 0.07, "nr_iters": 6, "penalty": 0.02},
    0.770: {"k": 256, "eta": 0.05, "nr_iters": 8, "penalty": 0.02},
}


class Libmf:
    """The wrapper returns nonsense unless `fit` gets C order and `predict` Fortran order."""

    def __init__(self, train, test, threads):
        self.train = np.ascontiguousarray(train.to_numpy(np.float32))
        self.pairs = np.asfortranarray(test[["user", "item"]].to_numpy(np.float32))
        self.actual, self.threads = test["rating"], threads
        self.range = train["rating"].min(), train["rating"].max()

    def run(self, penalty, nr_bins=20, **settings):
        """Seconds to train, and the test RMSE."""
        penalties = {"lambda_p1": 0, "lambda_q1": 0, "lambda_p2": penalty, "lambda_q2": penalty}
        model = mf.MF(nr_threads=self.threads, nr_bins=nr_bins, quiet=True, **penalties, **settings)
        seconds, _ = timed(lambda: model.fit(self.train))
        return seconds, rmse(np.clip(model.predict(self.pairs), *self.range), self.actual)
