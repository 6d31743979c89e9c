"""Named data sets, against a server on loopback."""

import functools
import http.server
import logging
import threading
import zipfile

import pytest

from cdmf.data.reading.items import companion_items, read_items
from cdmf.data.reading.ratings import read_ratings
from cdmf.errors import InputError


@pytest.fixture
def server(tmp_path, monkeypatch):
    (tmp_path / "site").mkdir()
    with zipfile.ZipFile(tmp_path / "site/ml-1m.zip", "w") as archive:
        archive.writestr("ml-1m/ratings.dat", "1::10::4::978300760\n")
        archive.writestr("ml-1m/movies.dat", "10::Up::Comedy\n")
        archive.writestr("ml-1m/users.dat", "1::F::1::10::48067\n")
    (tmp_path / "site/ml-100k.zip").write_text("<html>Please log in</html>")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path / "site")
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        monkeypatch.setenv("CDMF_MOVIELENS_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("CDMF_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.chdir(tmp_path)
        yield server
        server.shutdown()


def go_offline(server):
    server.shutdown()
    server.server_close()


def test_a_set_is_downloaded_once_with_its_items_and_terms(server, caplog):
    caplog.set_level(logging.INFO, "cdmf")
    assert read_ratings("ml-1m").to_numpy().tolist() == [[1, 10, 4, 978300760]]
    assert "commercial use" in caplog.text
    go_offline(server)
    assert read_items(companion_items("ml-1m"))["title"].tolist() == ["Up"]


@pytest.mark.parametrize("name", ["ml-100k", "ml-10m"], ids=["not a zip", "not found"])
def test_a_bad_download_is_not_kept(name, server, tmp_path):
    with pytest.raises(InputError, match=f"Could not download {name}"):
        read_ratings(name)
    assert not list((tmp_path / "cache").iterdir())


def test_offline_says_where_to_put_the_file(server):
    go_offline(server)
    with pytest.raises(InputError, match=r"Check the connection.*cache.ml-1m\.zip"):
        read_ratings("ml-1m")


def test_a_folder_of_the_same_name_comes_first(server, saved):
    saved("5,6,1\n", "ml-1m/ratings.csv")
    assert read_ratings("ml-1m").to_numpy().tolist() == [[5, 6, 1]]


def test_a_misspelt_name_lists_the_sets(server):
    with pytest.raises(InputError, match="ml-latest-small, ml-100k"):
        read_ratings("ml-1M")
