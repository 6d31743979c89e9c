"""The summary that a notebook shows for a model."""

from cdmf.model.fitted import Fitted


def summary_card(fitted: Fitted) -> str:
    return f"<b>cdmf</b> {fitted.settings.solver} model of {len(fitted.ratings):,} ratings"
