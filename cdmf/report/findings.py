"""What an analyst should know first, in plain sentences. A weak result is called weak."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import pandas as pd

from cdmf.report.opinions import distinct_tastes
from cdmf.report.text import band, counted
from cdmf.report.validity import FEWEST_RATINGS

if TYPE_CHECKING:
    from cdmf.report.inspection import Inspection

_AGREE_WELL, _AGREE_BROADLY = 0.75, 0.45
_FEWEST_TEST_RATINGS = 30  # for a group's error to be called the worst
_CLEARLY_WORSE = 1.03


class Finding(NamedTuple):
    topic: str
    verdict: str  # good, mixed, weak, or note where there is nothing to judge
    headline: str
    detail: str


def findings_of(look: "Inspection") -> pd.DataFrame:
    found = [_who(look), *_real(look), *_twins(look), *_accuracy(look)]
    return pd.DataFrame(found)


def _who(look: "Inspection") -> Finding:
    table = look.communities
    if len(table) == 1:
        detail = "Train with --communities 8 to see how users' tastes divide."
        return Finding("Communities", "note", "All users are in one community.", detail)
    largest, sizes = table.loc[table["users"].idxmax()], table["users"]
    detail = f"The largest is {_named(largest)}, with {sizes.max() / sizes.sum():.0%} of the users."
    if len(strongest := look.items(n=1)):
        row = strongest.loc[strongest["lift"].abs().idxmax()]
        name = row["title"] if pd.notna(row.get("title")) else f"item {row['item']}"
        detail += (
            f" The sharpest divide is over {name}: community {row['community']} gives it "
            f"{row['mean']:.{look.decimals}f}, and the rest {row['others_mean']:.{look.decimals}f}."
        )
    headline = f"{len(table):,} communities, of {band(sizes.min(), sizes.max())} users each."
    return Finding("Communities", "note", headline, detail)


def _real(look: "Inspection") -> Iterator[Finding]:
    if look.validity is None:
        if len(look.labels) > 1:
            detail = f"That needs {FEWEST_RATINGS} ratings. Treat the labels as guesses."
            yield Finding(
                "Real?", "weak", "There is too little data to test the communities.", detail
            )
        return
    scores = look.validity.held_out.mean().map(lambda rmse: f"{rmse:.{look.decimals + 1}f}")
    detail = (
        f"On held-out ratings, a community's opinion of an item gives an RMSE of "
        f"{scores['communities']}, against {scores['random']} for random groups and "
        f"{scores['none']} for no groups."
    )
    if look.validity.is_real:
        yield Finding("Real?", "good", "The communities reflect real tastes.", detail)
    else:
        detail += " Their labels and favourites may be accidents."
        yield Finding("Real?", "weak", "The communities do not clearly beat chance.", detail)

    agreement = look.validity.agreement
    detail = (
        f"Two runs, each on its own 90% of the ratings, agree at {agreement:.2f} "
        "(adjusted Rand index: 0 is chance, 1 is identical)."
    )
    if agreement >= _AGREE_WELL:
        yield Finding("Repeatable?", "good", "Another run finds much the same communities.", detail)
    elif agreement >= _AGREE_BROADLY:
        detail += " Rely on a community's outline more than on any one user's place."
        yield Finding("Repeatable?", "mixed", "The cores recur, but the borders move.", detail)
    else:
        detail += " Do not act on one user's membership."
        yield Finding("Repeatable?", "weak", "Another run draws different communities.", detail)


def _twins(look: "Inspection") -> Iterator[Finding]:
    taste_of = distinct_tastes(look.likeness.to_numpy())
    if (tastes := taste_of.max() + 1) == len(taste_of):
        return
    sets = pd.Series(map(str, range(len(taste_of)))).groupby(taste_of).agg(list)
    twins = [f"{', '.join(same[:-1])} and {same[-1]}" for same in sets if len(same) > 1]
    detail = (
        f"These rate items almost alike, so the borders between them mean little: "
        f"{'; '.join(twins)}. Try --communities {tastes}."
    )
    headline = f"The {len(taste_of)} communities show only {counted(tastes, 'distinct taste')}."
    yield Finding("Too many?", "mixed", headline, detail)


def _accuracy(look: "Inspection") -> Iterator[Finding]:
    if look.evaluation is None:
        detail = "Give test ratings (--test FILE, or test=) to see where it errs."
        yield Finding("Accuracy", "note", "The model has not been scored.", detail)
        return
    scored, form = look.evaluation, f".{look.decimals + 1}f"
    rmse, baseline = scored["rmse"], scored["baseline"]["rmse"]
    gain = 1 - rmse / baseline if baseline else 0.0
    if abs(gain) < 0.005:
        verdict, headline = "mixed", "The model predicts about as well as biases alone."
    else:
        verdict, side = ("good", "below") if gain > 0 else ("weak", "above")
        headline = f"The model's error is {abs(gain):.1%} {side} that of biases alone."
    detail = (
        f"The RMSE is {rmse:{form}} on {counted(scored['n_test'], 'test rating')}, and the mean "
        f"absolute error {scored['mae']:{form}}. Users' and items' averages alone give "
        f"{baseline:{form}}."
    )
    yield Finding("Accuracy", verdict, headline, detail)

    spots = []
    for row in _worst(look.error_by_activity, rmse):
        count = f"{band(int(row['low']), int(row['high']))} rating{'s' * bool(row['high'] > 1)}"
        spots.append((row["rmse"], f"users with {count}" if row["high"] else "new users"))
    spots += [(row["rmse"], f"community {_named(row)}") for row in _worst(look.communities, rmse)]
    if spots:
        listed = " and ".join(f"{error:{form}} for {who}" for error, who in spots)
        detail = f"The RMSE is {listed}, against {rmse:{form}} overall."
        yield Finding("Weak spots", "mixed", f"It errs most for {max(spots)[1]}.", detail)


def _worst(table: pd.DataFrame, overall: float) -> list[dict]:
    """The group with the highest error, if that exceeds the overall one by more than chance."""
    measured = table[table["n_test"] >= _FEWEST_TEST_RATINGS]
    # An RMSE over n ratings has a relative standard error of about 1 / sqrt(2 n).
    bar = overall * (1 + 2 / (2 * measured["n_test"]) ** 0.5).clip(lower=_CLEARLY_WORSE)
    return measured[measured["rmse"] > bar].nlargest(1, "rmse").to_dict("records")


def _named(community: pd.Series | dict) -> str:
    return f"{community['community']} ({community['label']})"
