import base64
import importlib.util
import re
import shutil
from xml.etree import ElementTree

import pandas as pd
import pytest

import cdmf
from cdmf.settings import SOLVERS

pytestmark = pytest.mark.filterwarnings("error")


def report(model, folder, test=None):
    path, user = folder / "report.html", model.communities_["user"].iloc[-1]
    cdmf.inspect(model, test).write_report(path, users=user)
    page = path.read_text(encoding="utf-8")
    assert not re.search(r"\b(nan|inf|None)\b", re.sub(r'src="[^"]*"', "", page))
    return page


def figure_texts(page):
    pictures = re.findall(r"svg\+xml;base64,([^\"]*)", page)
    roots = [ElementTree.fromstring(base64.b64decode(picture)) for picture in pictures]
    return {node.text for root in roots for node in root.findall(".//{*}text")}


def test_the_command_writes_the_page_beside_the_model(command, small, tmp_path):
    small.ratings.to_csv("ratings.csv", index=False)
    assert command("run", "ratings.csv", "--out", "model", "--communities", 4).exit_code == 0
    result = command("report", "model", "--user", 7)
    page = (tmp_path / "model" / "report.html").read_text(encoding="utf-8")
    rmse = cdmf.inspect("model").evaluation["rmse"]
    assert result.exit_code == 0 and f"RMSE is {rmse:.3f}" in result.stdout
    assert page.index(f"RMSE is {rmse:.3f}") < page.index("<table") < page.index("User <bdi>7<")
    assert "Fans of item" in page and "The items that divide" in page


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing"], "not a cdmf model"),
        (["model", "--out", "model/model.json"], "must end in .html"),
        (["model", "--user", "nobody"], "no user 'nobody'"),
        (["model", "--test", "missing.csv"], "missing.csv"),
    ],
)
def test_bad_input_exits_with_2_and_changes_nothing(
    command, small_model, tmp_path, arguments, message
):
    small_model.save("model")
    before = {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*")}
    result = command("report", *arguments)
    assert result.exit_code == 2 and message in result.stderr
    assert {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*")} == before


@pytest.mark.parametrize(
    "settings",
    [
        *({"solver": solver} for solver in SOLVERS),
        {"communities": 1},
        {"communities": 20},
        {"preset": "paper-cdmf"},
    ],
    ids=str,
)
def test_every_kind_of_model_has_a_report(small, tmp_path, settings):
    model = cdmf.CDMF(epochs=2, **settings).fit(small.ratings, small.items)
    page, count = report(model, tmp_path), model.settings_["communities"]
    assert "has not been scored" in page and "Their community gives it" in page
    assert page.count("<article") == (min(count, 16) if count > 1 else 0)


@pytest.mark.parametrize("isolated", [False, True])
def test_an_updated_model_reports_its_new_users(small, tmp_path, isolated):
    early = (small.ratings["user"] <= 200) & (small.ratings["item"] <= 140)
    model = cdmf.CDMF(communities=3, isolated=isolated).fit(small.ratings[early])
    before = cdmf.inspect(model)
    model.update(small.ratings[~early])
    assert "by 240 users" in report(model, tmp_path)
    assert before.communities["users"].sum() == 200


@pytest.mark.parametrize(("users", "items", "count"), [(1, 1, 1), (2, 1, 2), (30, 5, 3)])
def test_tiny_data_in_which_everyone_agrees(tmp_path, users, items, count):
    pairs = pd.MultiIndex.from_product([range(users), range(items)], names=["user", "item"])
    model = cdmf.CDMF(communities=count).fit(pairs.to_frame(index=False).assign(rating=5))
    page = report(model, tmp_path, pd.DataFrame({"user": [99], "item": [99], "rating": [5]}))
    assert "No two users' ratings correlate." in figure_texts(page)
    assert "reflect real tastes" not in page


def test_figures_keep_text_as_text(awkward, tmp_path):
    texts, model = awkward
    assert set(texts[1:-1]) <= figure_texts(report(model, tmp_path))


def test_chromium_shows_the_page_offline_with_text_as_text(awkward, require, tmp_path):
    chromium = require(shutil.which("chromium") or shutil.which("google-chrome"), "Chromium")
    require(importlib.util.find_spec("playwright"), "playwright")
    from playwright.sync_api import sync_playwright

    texts, model = awkward
    test = model.recommend(n=2)[["user", "item"]].assign(rating=4)
    assert "<script" not in report(model, tmp_path, test)
    address, requests, problems = (tmp_path / "report.html").as_uri(), [], []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        page.on("request", lambda request: requests.append(request.url))
        for event in "console", "pageerror", "dialog", "requestfailed":
            page.on(event, lambda problem: problems.append(problem))
        page.goto(address)
        shown = page.inner_text("body")
        widths = page.evaluate("[...document.images].map(image => image.naturalWidth)")
        for width in 320, 768, 1400:
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert not problems and [url for url in requests if not url.startswith("data:")] == [address]
    assert len(widths) == 11 and all(widths)
    assert all(text.replace("\x07", "\\x07") in shown for text in texts)
