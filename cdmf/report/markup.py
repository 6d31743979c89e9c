"""HTML from the files in templates/. Every value is escaped, so users' text stays text."""

from typing import Any

import jinja2
import pandas as pd

from cdmf.report.style import colour
from cdmf.report.text import band, counted, xml_safe


def _number(value: float, form: str = ",") -> str:
    return "\N{EN DASH}" if pd.isna(value) else format(value, form).replace("-", "\N{MINUS SIGN}")


_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("cdmf.report"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters |= {"n": _number, "rows": lambda table: table.to_dict("records")}
_TEMPLATES.globals |= {"colour": colour, "band": band, "counted": counted}


def render(template: str, **values: Any) -> str:
    return xml_safe(_TEMPLATES.get_template(template).render(values))
