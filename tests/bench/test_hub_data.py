"""The real `datasets` library, against a small hub on the loopback address."""

import hashlib
import json
import re
import socket
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import datasets
import pytest
from huggingface_hub import HfFileSystem, constants, file_download

from support.checkpoint_runs import manifest_of
from support.loading import CLEAN, EXPECTED, as_outputs, configured, lines, refusal, written
from support.tiny_classifiers import new_pair, saved
from textsiege import bench

OLD = "a" * 40
NEW = "b" * 40
REVISIONS = {"main": NEW, "v1": OLD, NEW: NEW, OLD: OLD}
TABLES = {
    OLD: "text,label\n" + lines("{text},{label}", CLEAN[:4]),
    NEW: "text,label\n" + lines("{text},{label}"),
}
ADDRESS = re.compile(r"/(?:api/)?datasets/lab/(\w+)(?:/([\w-]+)/(\w+)/?([^?]*))?")


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        name, action, revision, path = ADDRESS.match(self.path).groups()
        commit = REVISIONS.get(revision or "main")
        if name not in ("films", "broken"):
            return self.answer(401, error="GatedRepo" if name == "gated" else "RepoNotFound")
        if commit is None:
            return self.answer(404, error="RevisionNotFound")
        files = {
            "README.md": "Films",
            "test.csv": TABLES[commit] + "a,b,c,d\n" * (name == "broken"),
        }
        listing = [
            {"type": "file", "path": file, "size": len(content), "oid": "0"}
            for file, content in files.items()
        ]
        if action in (None, "revision"):
            info = {
                "id": f"lab/{name}",
                "sha": commit,
                "siblings": [{"rfilename": f} for f in files],
            }
            return self.answer(200, json.dumps(info))
        if action in ("tree", "paths-info") and not path:
            return self.answer(200, json.dumps(listing))
        if action == "resolve" and path in files:
            return self.answer(200, files[path], commit)
        return self.answer(404, commit=commit, error="EntryNotFound")

    do_HEAD = do_POST = do_GET

    def answer(self, status, body="", commit="", error=""):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("ETag", hashlib.sha1(body.encode()).hexdigest())
        self.send_header("X-Repo-Commit", commit)
        self.send_header("X-Error-Code", error)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


def loopback_only(host, *arguments, look_up=socket.getaddrinfo):
    """So that a setting which the fixture misses fails the test, and reaches no real host."""
    if host != "127.0.0.1":
        pytest.fail(f"the library went to {host}")
    return look_up(host, *arguments)


@pytest.fixture
def hub(tmp_path, monkeypatch):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Hub)
    Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    endpoint = f"http://127.0.0.1:{server.server_port}"
    template = endpoint + "/{repo_id}/resolve/{revision}/{filename}"
    for module, settings in {
        socket: {"getaddrinfo": loopback_only},
        file_download: {"HUGGINGFACE_CO_URL_TEMPLATE": template},
        constants: {
            "ENDPOINT": endpoint,
            "HUGGINGFACE_CO_URL_TEMPLATE": template,
            "HF_HUB_CACHE": str(tmp_path / "hub"),
            "HF_HUB_OFFLINE": False,
            "HF_HUB_DISABLE_IMPLICIT_TOKEN": True,
        },
        datasets.config: {
            "HF_ENDPOINT": endpoint,
            "HF_DATASETS_CACHE": tmp_path / "datasets",
            "DOWNLOADED_DATASETS_PATH": tmp_path / "downloads",
            "HF_HUB_OFFLINE": False,
            # These two would call other hosts.
            "USE_PARQUET_EXPORT": False,
            "HF_UPDATE_DOWNLOAD_COUNTS": False,
        },
    }.items():
        for name, value in settings.items():
            monkeypatch.setattr(module, name, value, raising=module is not file_download)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    yield server
    server.shutdown()
    server.server_close()
    HfFileSystem.clear_instance_cache()


def read(source):
    dataset = configured({"source": source})
    return as_outputs(dataset), dataset.commits[source], dataset.name


@pytest.mark.parametrize("outage", ["offline mode", "no server"])
def test_a_revision_gives_its_rows_and_commit_with_the_hub_and_without(outage, hub, monkeypatch):
    expected = {
        "lab/films": (EXPECTED, NEW, "films"),
        "lab/films@v1": (EXPECTED[:4], OLD, "films"),
        f"lab/films@{NEW}": (EXPECTED, NEW, "films"),
    }
    assert {source: read(source) for source in expected} == expected
    is_offline = outage == "offline mode"
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", is_offline)
    hub.shutdown()
    hub.server_close()
    assert {source: read(source) for source in expected} == expected
    for revision in ("v2", "c" * 40):
        assert refusal({"source": f"lab/films@{revision}"}).code == "revision-not-cached"
    assert is_offline == datasets.config.HF_HUB_OFFLINE


def test_test_sets_have_commits_and_files_have_none(hub, tmp_path):
    data = {"test": written(tmp_path, TABLES[NEW])}
    assert configured(data).commits == {}
    test_sets = [{"name": "early", "source": "lab/films@v1"}]
    assert configured(data, test_sets=test_sets).commits == {"lab/films@v1": OLD}


def test_the_manifest_records_the_commit(hub, tmp_path):
    model = saved(tmp_path / "model", *new_pair("bert"))
    tables = {
        "data": {"source": "lab/films@v1", "labels": ["down", "up"], "sample": 1},
        "defenders": [{"kind": "checkpoint", "path": str(model)}],
        "attacks": [{"kind": "deepwordbug"}],
    }
    bench.run(tables, out=tmp_path / "run")
    assert manifest_of(tmp_path).commits["datasets/lab/films@v1"] == OLD


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("lab/absent", "doesn't exist"),
        ("lab/gated", "is a gated dataset"),
        ("lab/films@v9", "Revision 'v9' doesn't exist"),
        ("lab/films@", "NAME@REVISION"),
        ("lab/broken", "Expected 2 fields"),
    ],
)
def test_a_failure_is_a_message_with_its_cause(source, cause, hub):
    assert cause in str(refusal({"source": source}))
