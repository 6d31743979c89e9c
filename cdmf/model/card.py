"""The summary that a notebook shows for a model."""

import numpy as np

from cdmf.model.fitted import Fitted


def summary_card(fitted: Fitted) -> str:
    """Numbers and cdmf's own words only, so nothing needs escaping."""
    ratings, scored = fitted.ratings, fitted.evaluation
    items = np.count_nonzero(ratings.item_counts)
    facts = {
        "Data": f"{len(ratings):,} ratings by {len(ratings.users):,} users of {items:,} items",
        "Communities": _communities(fitted),
        "Training": _training(fitted),
    }
    if scored:
        facts["Test RMSE"] = (
            f"{scored['rmse']:.4g} on {scored['n_test']:,} ratings "
            f"(biases alone: {scored['baseline']['rmse']:.4g})"
        )
    rows = "".join(
        f'<span style="opacity:.65">{name}</span><span>{fact}</span>'
        for name, fact in facts.items()
    )
    return (
        '<div style="border-left:4px solid #2f6db5;padding:.2em .9em;line-height:1.5">'
        f"<b>cdmf {fitted.settings.solver} model</b>"
        f'<div style="display:grid;grid-template-columns:auto 1fr;gap:0 1em">{rows}</div>'
        '<small style="opacity:.65">cdmf.inspect(model) says more.</small></div>'
    )


def _communities(fitted: Fitted) -> str:
    sizes = np.bincount(fitted.partition.community)
    if len(sizes) == 1:
        return "1"
    kind = "isolated" if fitted.settings.isolated else "exchanging"
    return f"{len(sizes):,} {kind}, of {sizes.min():,} to {sizes.max():,} users"


def _training(fitted: Fitted) -> str:
    epochs, seconds = len(fitted.history), sum(fitted.seconds.values())
    return f"{epochs:,} epochs in {seconds:.1f} s" if epochs > 1 else f"{seconds:.1f} s"
