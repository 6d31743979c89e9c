"""`cdmf run` on 10 and 100 million generated ratings in random order: time and peak memory.

python -m benchmarks.scale
"""

import json
import tempfile
from pathlib import Path

from benchmarks.common import generated, run_command, show

if __name__ == "__main__":
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for users, count in ((100_000, 10**7), (1_000_000, 10**8)):
            ratings = generated(users, 50_000, count)
            ratings.to_parquet(Path(folder, "ratings.parquet"))
            rows.append({"ratings": len(ratings)})
            del ratings
            command = "run", "ratings.parquet", "--holdout=0", "--out=m", "--overwrite", "--json"
            runs = sorted(run_command(*command, folder=folder) for _ in range(3))
            stages = json.loads(runs[1].printed)["stages"]
            rows[-1] |= {"seconds": runs[1].seconds, "peak MB": max(run.peak_mb for run in runs)}
            rows[-1] |= {stage: stages[stage] for stage in ("reading", "footprint", "training")}
            rows[-1]["ratio"] = rows[-1]["seconds"] / rows[0]["seconds"]
    show("Reading, training and saving", rows)
