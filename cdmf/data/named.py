"""Data sets that are fetched by name from GroupLens and kept in the user's cache."""

import logging
import os
from pathlib import Path

from cdmf.errors import InputError

log = logging.getLogger(__name__)

NAMES = ("ml-latest-small", "ml-100k", "ml-1m", "ml-10m", "ml-25m")
GROUPLENS = "https://files.grouplens.org/datasets/movielens"
TERMS = (
    "%s is a MovieLens data set from GroupLens, for research use: acknowledge it in publications "
    "(Harper and Konstan 2015), imply no endorsement, and ask GroupLens before commercial use. "
    "The README in %s has the full terms, including those on redistribution."
)


def is_named(source: object) -> bool:
    """A file or folder of the same name comes first."""
    return isinstance(source, str) and source in NAMES and not Path(source).exists()


def fetch(name: str) -> Path:
    """The set's zip file, downloaded unless it is in the cache."""
    import zipfile

    import pooch

    cache = Path(os.environ.get("CDMF_CACHE") or pooch.os_cache("cdmf"))
    archive = cache / f"{name}.zip"
    if archive.exists():
        return archive
    url = f"{os.environ.get('CDMF_MOVIELENS_URL', GROUPLENS).rstrip('/')}/{archive.name}"

    def download(url: str, partial: str, _: object) -> None:
        pooch.HTTPDownloader(timeout=20, chunk_size=1 << 20)(url, partial, None)
        # Checked before it enters the cache, where a hotel's login page would stay for good.
        with zipfile.ZipFile(partial) as downloaded:
            if damaged := downloaded.testzip():
                raise zipfile.BadZipFile(damaged)

    log.info("Downloading %s", url)
    pooch.get_logger().setLevel(logging.WARNING)
    try:
        pooch.retrieve(url, None, archive.name, cache, downloader=download)
    except (OSError, zipfile.BadZipFile) as error:
        raise InputError(
            f"Could not download {name} from {url} ({type(error).__name__}). Check the "
            f"connection, or get the file another way and save it as {archive}."
        ) from error
    return archive
