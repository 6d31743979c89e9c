"""The names that people give their columns, best first, in lower case and without punctuation."""

import re

from cdmf.data.read_options import ReadOptions


def _names(plain_names: str, things: str = "") -> list[str]:
    """The ids of `things` (userid, useridx, user, ...), and then `plain_names`."""
    endings = ("id", "ids", "idx", "index", "no", "number", "key", "code", "", "s")
    return [thing + end for end in endings for thing in things.split()] + plain_names.split()


_TITLES = "title movietitle booktitle itemtitle itemname moviename productname producttitle"
USUAL_NAMES = {
    "user": _names(
        "uid username profilename customername reviewername 用户 用户id",
        "user reviewer customer member rater visitor reader viewer person account client critic",
    ),
    "item": _names(
        f"asin parentasin isbn sku iid imdbid tconst const {_TITLES} 物品 物品id 商品id 电影id",
        "item movie product book anime business film song track game app recipe joke hotel "
        "restaurant place beer wine show video course article artist",
    ),
    "rating": _names(
        "rating ratings yourrating myrating userrating bookrating movierating overall stars "
        "starrating score myscore userscore reviewscore reviewoverall ratingvalue feedback rate "
        "grade vote preference value 评分"
    ),
    "timestamp": _names(
        "timestamp unixreviewtime unixtime unixtimestamp ratingtimestamp ts tstamp epoch datetime "
        "ratedat daterated ratingdate reviewdate createdat date reviewtime time updatedat 时间"
    ),
    "title": _names(f"{_TITLES} name primarytitle originaltitle"),
    "tags": _names("genres genre tags tag taglist categories category keywords labels topics"),
}
OWN_RATINGS = {name for name in USUAL_NAMES["rating"] if name.startswith(("my", "your", "user"))}


def plain(name: str) -> str:
    """`User-ID`, `user_id:token` and `Rating (1-5)` as `userid` and `rating`."""
    return re.sub(r"\(.*\)|\[.*\]|:\w+$|[\W_]", "", name).casefold()


def roles_named(row: list[str], options: ReadOptions) -> int:
    """How many of a row's cells are known names of columns."""
    given = [plain(name) for key, name in options.given().items() if key.endswith("_column")]
    known = {"id", *(name for name in given if not name.isdigit())}.union(*USUAL_NAMES.values())
    return len(known.intersection(map(plain, row)))
