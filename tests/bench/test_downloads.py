"""Downloads, from a server that the test starts."""

import hashlib
import json
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest

from support.errors import refused
from support.project import write_project
from textsiege.attackers.resources import word_vectors
from textsiege.bench.cli import main
from textsiege.bench.config.schema import ResourceConfig
from textsiege.bench.display import Display
from textsiege.bench.resources import load_resources
from textsiege.core.hashing import stable_hash
from textsiege.tasks.data.files import download
from textsiege.tasks.data.word_lists import (
    PUBLISHED_TABLES,
    PublishedTable,
    load_neighbours,
    read_neighbours,
)

TABLE = {"good": ["fine", "nice"], "film": ["movie"], "zebra": []}


@pytest.fixture
def site(tmp_path, monkeypatch):
    """The address of `tmp_path`."""
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture
def published(site, tmp_path, monkeypatch):
    (path := tmp_path / "table.json").write_text(json.dumps(TABLE))
    digest = hashlib.sha256(path.read_bytes()).hexdigest()
    monkeypatch.setitem(
        PUBLISHED_TABLES, "jia2019", PublishedTable(f"{site}/table.json", digest, "")
    )
    return path


def test_a_named_table_is_downloaded_once_and_has_the_key_of_a_copy(published, tmp_path):
    rows = (json.dumps({"word": word, "neighbors": TABLE[word]}) for word in sorted(TABLE))
    (copy := tmp_path / "copy.jsonl").write_text("\n".join(rows))
    first = load_neighbours("jia2019", print)
    assert first["good"] == ["fine", "nice"]
    assert stable_hash(first) == stable_hash(read_neighbours(copy, print))
    published.unlink()
    assert load_neighbours("jia2019", print) == first


def test_a_table_with_another_hash_is_refused_and_not_kept(published):
    whole = published.read_text()
    published.write_text(whole.replace("fine", "dire"))
    with refused("download-failed", "SHA256"):
        load_neighbours("jia2019", print)
    published.write_text(whole)
    assert load_neighbours("jia2019", print)["good"] == ["fine", "nice"]


@pytest.mark.parametrize(
    ("path", "cause"), [("absent.csv", "download-failed"), ("a.csv?token=1", "secret-in-address")]
)
def test_a_bad_address_names_its_key_and_cause(path, cause, site):
    with refused(cause, "data.test") as caught:
        download(f"{site}/{path}", "data.test")
    assert "token" not in str(caught.value)


def test_data_by_address_give_the_keys_of_the_same_files(site, run, tmp_path):
    write_project(tmp_path)
    before = json.loads((run / "manifest.json").read_text())
    moved = [f"--set=data.{split}={site}/{split}.jsonl" for split in ("train", "test")]
    assert main(["run", "films.toml", "--out", str(run), *moved]) == 0
    after = json.loads((run / "manifest.json").read_text())
    assert (after["data"]["keys"], after["cells"]) == (before["data"]["keys"], before["cells"])
    page = (run / "report/index.html").read_text()
    assert f"{site}/test.jsonl" in page and "It read local data" not in page


def test_a_run_downloads_the_vectors_and_a_copy_gives_the_same_keys(site, tmp_path, monkeypatch):
    text = "great 1 0\nawful 1 1\nfilm 0 1\n"
    (copy := tmp_path / "copy.txt").write_text(text)
    with zipfile.ZipFile(path := tmp_path / "vectors.txt.zip", "w") as archive:
        archive.writestr("vectors.txt", text)
    monkeypatch.setattr(word_vectors, "URL", f"{site}/{path.name}")

    def loaded(**keys):
        wanted = ResourceConfig(neighbours="counter-fitted", **keys)
        return load_resources(wanted, False, "cpu", Display())

    with refused("download-failed", "SHA256"):
        loaded()
    monkeypatch.setattr(word_vectors, "SHA256", hashlib.sha256(path.read_bytes()).hexdigest())
    downloaded = loaded()
    assert downloaded.resources.neighbours("Great", 50) == ["Awful", "Film"]
    assert downloaded.keys == loaded(vectors=str(copy)).keys
