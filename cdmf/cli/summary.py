"""What `cdmf run` says at the end."""

import json
from pathlib import Path
from typing import Any

import click
import numpy as np

from cdmf.cli.inputs import Inputs
from cdmf.cli.tables import print_table
from cdmf.model.fitted import Fitted
from cdmf.progress import Stopwatch

_MOST_COMMUNITIES_SHOWN = 16
_LIST_MEASURES = {
    "ndcg": "nDCG",
    "precision": "Precision",
    "recall": "Recall",
    "coverage": "Coverage",
}


def summarise(
    inputs: Inputs, fitted: Fitted, folder: Path, where: str, timed: Stopwatch
) -> dict[str, Any]:
    ratings, community = inputs.ratings, fitted.partition.community
    counts = ratings.user_counts[:-1]
    return {
        "data": {
            "source": inputs.source,
            "synthetic": inputs.source is None,
            "ratings": len(ratings),
            "users": len(ratings.users),
            "items": len(ratings.items),
            "lowest": float(fitted.scale.low),
            "highest": float(fitted.scale.high),
        },
        "where": where,
        "settings": fitted.settings.given(),
        "communities": [
            {
                "community": number,
                "users": int(np.sum(community == number)),
                "ratings": int(counts[community == number].sum()),
                "worker_ratings": int(counts[trained].sum()),
            }
            for number, trained in enumerate(fitted.workers)
        ],
        "metrics": fitted.evaluation or {"rmse": None, "mae": None, "n_test": 0},
        "stages": timed.seconds,
        "seconds": timed.elapsed(),
        "model": str(folder),
    }


def print_summary(summary: dict[str, Any], as_json: bool) -> None:
    if as_json:
        click.echo(json.dumps(summary, allow_nan=False))
        return
    data, communities = summary["data"], summary["communities"]
    kind = "synthetic ratings" if data["synthetic"] else "ratings"
    click.echo(
        f"{data['ratings']:,} {kind} by {data['users']:,} users of {data['items']:,} items, "
        f"from {data['lowest']:.10g} to {data['highest']:.10g}\n"
    )
    print_table(
        ["Community", "Users", "Ratings", "Its worker's ratings"],
        [list(row.values()) for row in communities[:_MOST_COMMUNITIES_SHOWN]],
    )
    if len(communities) > _MOST_COMMUNITIES_SHOWN:
        click.echo(f"...and {len(communities) - _MOST_COMMUNITIES_SHOWN} more communities.\n")
    if summary["metrics"]["n_test"]:
        _print_metrics(summary["metrics"], summary["settings"]["solver"])
    stages = {**summary["stages"], "in all": summary["seconds"]}
    click.echo("Seconds: " + ", ".join(f"{stage} {spent:.1f}" for stage, spent in stages.items()))
    click.echo(f"Saved the model in {summary['model']}")


def _print_metrics(metrics: dict[str, Any], solver: str) -> None:
    rows = {solver: metrics, "biases only": metrics["baseline"]}
    print_table(
        [f"On {metrics['n_test']:,} test ratings", "RMSE", "MAE"],
        [(name, row["rmse"], row["mae"]) for name, row in rows.items()],
    )
    users, items = metrics["n_unknown_user"], metrics["n_unknown_item"]
    if users or items:
        click.echo(f"Of these, {users:,} have an unknown user and {items:,} an unknown item.\n")
    if ranking := metrics.get("ranking"):
        lists = {solver: ranking, "popularity": ranking["popularity"]}
        print_table(
            [f"Top {ranking['n']} for {ranking['n_users']:,} users", *_LIST_MEASURES.values()],
            [(name, *(row[key] for key in _LIST_MEASURES)) for name, row in lists.items()],
        )
