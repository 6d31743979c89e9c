"""The report: one HTML file with no script, which loads nothing else."""

import base64
import io
import warnings
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from cdmf.data.writing import replacing
from cdmf.errors import InputError
from cdmf.progress import report_progress
from cdmf.report.community_plots import MOST_COMMUNITIES
from cdmf.report.markup import render
from cdmf.report.style import Plot

if TYPE_CHECKING:
    from cdmf.report.inspection import Inspection


def write_page(look: "Inspection", path: Path, users: pd.Index) -> None:
    if path.suffix.lower() not in (".html", ".htm"):  # a slip must not replace data or a model
        raise InputError(f"The report is a web page, so its name must end in .html: {path}")
    views, fitted = [look.user(user) for user in users], look.model.fitted_
    with replacing(path) as file:
        report_progress("Checking the communities...")
        findings = look.findings
        report_progress("Drawing...")
        page = render(
            "report.html",
            look=look,
            findings=findings,
            views=views,
            fitted=fitted,
            rated_items=int((fitted.ratings.item_counts > 0).sum()),
            most=MOST_COMMUNITIES,
            version=version("cdmf"),
            source=_source,
        )
        file.write(page.encode())


def _source(figure: Plot) -> str:
    """As an SVG, so that the browser sets its text, with whatever fonts the script needs."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", r"Glyph \d+ .*missing|Matplotlib currently does not sup")
        svg, unstamped = io.BytesIO(), {"Date": None, "Creator": None}
        figure.savefig(svg, format="svg", dpi=200, metadata=unstamped)
    return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()
