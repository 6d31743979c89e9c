"""How to read a table, for when cdmf cannot tell from the table itself."""

import dataclasses
import numbers

from cdmf.options import Options, option


def _column(holds: str) -> str | None:
    return option(None, f"The column of {holds}: its name, or its number from 1.", metavar="COLUMN")


@dataclasses.dataclass(frozen=True)
class ReadOptions(Options):
    """Settings of the readers. Each is found from the file unless it is given."""

    user_column: str | None = _column("user ids")
    item_column: str | None = _column("item ids")
    rating_column: str | None = _column("ratings")
    timestamp_column: str | None = _column("times ('none' ignores them)")
    title_column: str | None = _column("titles in the item file")
    tags_column: str | None = _column("tags in the item file")
    wide: bool = option(False, "The table has a row for each user and a column for each item.")
    missing: str | None = option(None, "A rating that means 'not rated'.", metavar="VALUE")
    skip_bad_rows: bool = option(False, "Skip and count bad rows instead of stopping.")
    delimiter: str | None = option(
        None, "What separates fields: a character, '::', 'tab' or 'space'.", metavar="TEXT"
    )
    literal_quotes: bool = option(False, "Quotation marks are ordinary characters.")
    header: str = option(
        "auto", "Whether the first row names the columns.", choices=("auto", "yes", "no")
    )
    encoding: str | None = option(None, "The text encoding, such as gbk.", metavar="NAME")
    date_format: str | None = option(None, "How dates are written: %d/%m/%Y.", metavar="FORMAT")
    sheet: str | None = option(None, "The sheet to read from a workbook.", metavar="NAME")

    def __post_init__(self) -> None:
        # People write missing=0 and user_column=2, without quotes.
        for name, value in vars(self).items():
            if (name == "missing" or name.endswith("_column")) and isinstance(value, numbers.Real):
                object.__setattr__(self, name, str(value))
        super().__post_init__()
