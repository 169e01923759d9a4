"""A run on a head and worker nodes that share no folder gives a local run's records."""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
import tomllib
import weakref
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import MagicMock

import psutil
import pytest

from support.paths import ROOT, TESTS
from support.project import TEST_ROWS, records, results
from support.ray_cluster import LoopbackCluster, family, kill
from support.reviews import TINY, reviews, write_reviews
from textsiege.bench.cli import main
from textsiege.bench.executors import ray_cluster, ray_executor, ray_worker
from textsiege.bench.executors.base import Lost
from textsiege.bench.executors.ray_cluster import Nodes
from textsiege.bench.store.folder import RunFolder
from textsiege.core.examples import Example

USES_THE_REAL_ENCODER = True  # no patch reaches the processes that it starts
CONFIG = f"""
[data]
train = "train.jsonl"
test = "test.jsonl"
sample = 12
[model]
backbone = "{TINY}"
epochs = 3
batch_size = 8
learning_rate = 5e-4
[[defenders]]
kind = "stalling:Noise"
depends_on = ["letters.txt"]
[[defenders]]
kind = "baseline"
[[defenders]]
kind = "stabilizer"
steps = 1
[[defenders]]
kind = "stalling:Broken"
[[attacks]]
kind = "stalling:Stutter"
[[attacks]]
kind = "transfer"
"""
FAILURE = "stalling:Broken failed: KeyError: 'too many' (stalling.py, line"
PARTLY_FAILED = 3


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """With a local run of it."""
    folder = tmp_path_factory.mktemp("ray")
    write_reviews(folder / "train.jsonl", reviews(80, seed=6))
    write_reviews(folder / "test.jsonl", TEST_ROWS)
    shutil.copy(TESTS / "support/stalling.py", folder)
    (folder / "letters.txt").write_text("xqz")
    (folder / "films.toml").write_text(CONFIG)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        assert main(["run", "films.toml", "--out", "local"]) == PARTLY_FAILED
    assert {"success", "failed"} <= {each["outcome"] for each in records(folder / "local")}
    return folder


@pytest.fixture(scope="module")
def running_head():
    with LoopbackCluster() as cluster:
        yield cluster


@pytest.fixture
def cluster(running_head, project, monkeypatch):
    monkeypatch.chdir(project)
    monkeypatch.setenv("RAY_AUTH_TOKEN", running_head.environment["RAY_AUTH_TOKEN"])
    yield running_head
    for node in running_head.nodes[1:]:
        kill(node)


@pytest.fixture
def start(cluster, tmp_path):
    """Starts the command, whose output is read from `tmp_path`."""
    started = []

    def command(address=cluster.address, *options):
        line = [Path(sys.executable).with_name("textsiege"), "run", "films.toml", "--ray", address]
        with (tmp_path / "out").open("w") as out, (tmp_path / "err").open("w") as err:
            started.append(
                subprocess.Popen(
                    [*line, *options, "--out", tmp_path / "run"], stdout=out, stderr=err
                )
            )
        return started[-1]

    yield command
    for each in started:
        kill(each)


def wait_for(condition, driver):
    deadline = time.monotonic() + 300
    while not condition():
        assert driver.poll() is None and time.monotonic() < deadline
        time.sleep(0.1)


@pytest.mark.long
def test_the_records_are_a_local_run_s_although_a_node_dies(cluster, start, project, tmp_path):
    sign = tmp_path / "sign"
    cluster.add_node(MOVED_ONCE=str(tmp_path / "moved"))
    doomed, driver = cluster.add_node(STALL="attack", SIGN=str(sign)), start()
    wait_for(sign.exists, driver)
    kill(doomed)
    assert driver.wait(300) == PARTLY_FAILED
    assert records(tmp_path / "run") == records(project / "local")  # so none is stored twice
    assert not Path(sign.read_text()).is_relative_to(project)
    ours, local = (each / "report/results.md" for each in (tmp_path / "run", project / "local"))
    assert ours.read_text() == local.read_text()
    said = (tmp_path / "err").read_text()
    assert "a worker died" in said
    assert (tmp_path / "moved").exists() and "another GPU" not in said
    assert FAILURE in said


@pytest.mark.long
def test_a_local_run_ends_on_a_cluster_one_of_whose_nodes_hangs(cluster, start, project, tmp_path):
    run = shutil.copytree(project / "local", tmp_path / "run")
    for file in (run / "records").iterdir():
        file.write_text("".join(file.read_text().splitlines(keepends=True)[:8]))
    cluster.add_node(STALL="attack", SIGN=str(tmp_path / "sign"))
    assert start(cluster.address, "--set=timeout=1").wait(300) == PARTLY_FAILED
    assert (tmp_path / "sign").exists()
    assert "TimeoutError" in (tmp_path / "out").read_text()
    assert main(["run", "films.toml", "--out", str(run), "--retry-errors"]) == PARTLY_FAILED
    assert RunFolder(run).read().records == RunFolder(project / "local").read().records


@pytest.mark.long
def test_a_killed_driver_s_training_goes_on_from_its_snapshot(
    cluster, start, project, tmp_path, capsys
):
    cluster.add_node(STALL="training", SIGN=str(tmp_path / "sign"))
    driver = start()
    manifest = json.loads((project / "local/manifest.json").read_text())
    wait_for((tmp_path / f"run/models/{manifest['models'][0]['key']}.snapshot").exists, driver)
    kill(driver)
    assert main(["run", "films.toml", "--out", str(tmp_path / "run")]) == PARTLY_FAILED
    assert "Resume training stalling:Noise" in capsys.readouterr().err
    assert results(tmp_path / "run").equals(results(project / "local"))
    assert records(tmp_path / "run") == records(project / "local")


@pytest.mark.long
def test_a_node_with_other_versions_is_refused(cluster, start, tmp_path):
    (about := tmp_path / "packages/nltk-0.1.dist-info").mkdir(parents=True)
    (about / "METADATA").write_text("Metadata-Version: 2.1\nName: nltk\nVersion: 0.1\n")
    cluster.add_node(PYTHONPATH=f"{about.parent}{os.pathsep}{os.getenv('PYTHONPATH', '')}")
    assert start().wait(300) == 2
    assert "has other packages than this machine: nltk 0.1, not" in (tmp_path / "err").read_text()
    assert not (tmp_path / "run").exists()


@pytest.mark.long
def test_a_signal_ends_a_local_ray_with_the_run(start, tmp_path):
    driver = start("local")
    wait_for(lambda: "Loading" in (tmp_path / "err").read_text(), driver)
    started = family(driver)[1:]
    driver.terminate()
    assert driver.wait(30) == 143
    assert started and not psutil.wait_procs(started, 20)[1]


@pytest.mark.long
def test_a_local_ray_keeps_to_loopback_and_starts_no_api_server():
    look = """
import json, psutil, ray
from textsiege.bench.executors.ray_cluster import connected
with connected("local", 1):
    pass  # a program may run twice
with connected("local", 1):
    ray.get(ray.remote(lambda: 1).remote())
    ours = [psutil.Process(), *psutil.Process().children(recursive=True)]
    sockets = [one for each in ours for one in each.net_connections()]
    ends = [end for one in sockets for end in (one.laddr, one.raddr) if end]
    commands = [" ".join(each.cmdline()) for each in ours[1:]]
print(json.dumps([[end.ip for end in ends], commands]))
"""
    addresses, commands = json.loads(subprocess.check_output([sys.executable, "-c", look]))
    assert {each.removeprefix("::ffff:") for each in addresses} == {"127.0.0.1"}
    assert any("gcs_server" in each for each in commands)
    assert not any("dashboard.py" in each for each in commands)


@pytest.mark.parametrize(
    ("options", "fix"),
    [
        (["--ray", "CLOSED"], "no Ray cluster answers at 127.0.0.1"),
        (["--ray", "head"], "Give local, auto, or the HOST:PORT"),
        (["--ray", "ray://127.0.0.1:10001"], "run textsiege on a node"),
        (["--ray", "127.0.0.1:99999"], "Give local, auto, or the HOST:PORT"),
        (["--ray", "auto", "--workers", "2"], "Leave --workers out"),
    ],
    ids=str,
)
def test_with_no_cluster_the_run_says_what_to_do(options, fix, tmp_path, capsys):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        options = [
            each.replace("CLOSED", "{}:{}".format(*closed.getsockname())) for each in options
        ]
        assert main(["run", *options, "--out", str(tmp_path / "run")]) == 2
    assert fix in capsys.readouterr().err
    assert not (tmp_path / "run").exists()


def test_a_driver_stays_while_its_head_answers_and_exits_2_once_it_has_gone():
    with socket.create_server((ray_cluster.LOOPBACK, 0)) as head:
        watch = f"""
import threading
from textsiege.bench.executors import ray_cluster
ray_cluster.CONNECT_SECONDS, ray_cluster.HEAD_TIMEOUT_SECONDS = 0.2, 1
ray_cluster._watch_head(*{head.getsockname()}, threading.Event())
"""
        driver = subprocess.Popen([sys.executable, "-c", watch], stderr=subprocess.PIPE, text=True)
        head.settimeout(60)
        for _ in range(10):  # twice its patience
            head.accept()[0].close()
    assert "has gone. Finished work is kept" in driver.communicate(timeout=60)[1]
    assert driver.returncode == 2


def test_without_the_extra_the_run_says_how_to_install_it(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(ray_cluster, "find_spec", lambda name: None)
    assert main(["run", "--ray", "local", "--out", str(tmp_path / "run")]) == 2
    assert "pip install '.[ray]'" in capsys.readouterr().err


def test_a_worker_that_is_given_another_card_takes_no_job(monkeypatch):
    monkeypatch.setattr(ray_worker, "_gpus", ["0"])
    monkeypatch.setattr(ray_worker.ray, "get_gpu_ids", lambda: ["1"])
    assert next(ray_worker.run_job(None, None)) == [ray_worker.OTHER_GPU]


@pytest.mark.parametrize(("cpus", "gpus", "slots"), [(64, 8, 32), (6, 2, 4), (2, 4, 2)])
def test_up_to_four_searches_share_a_card(cpus, gpus, slots):
    own = {"CPU": cpus, "GPU": gpus}
    assert Nodes("cuda", [own]).slots(own) == slots


def test_a_node_s_check_covers_all_of_the_source():
    folders = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]
    assert set(ray_cluster.SOURCE_PACKAGES) == set(folders["package-dir"].values())


class SimulatedCluster(ray_executor.RayExecutor):
    """Four slots. Each poll ends every task, after `searches_until_death` of its searches."""

    def __init__(self, searches_until_death=None):
        self._slots, self._nodes = 4, Nodes("cpu", [])
        self._limit = searches_until_death
        self.bundled, self.in_flight = weakref.WeakSet(), []

    def bundle(self, model):
        self.bundled.add(bundled := Token())
        return bundled

    def _submit(self, job):
        [searches] = job[1].values()
        return tuple((cell.key, example.id) for cell, example in searches)

    def _poll(self, tasks):
        self.in_flight.append((len(tasks), len(self.bundled)))
        for task in list(tasks):
            for cell, example in task[: self._limit]:
                yield task, [SimpleNamespace(cell=cell, example=example)]
            yield task, None if self._limit is None else Lost("a test")

    def attacked(self, models, monkeypatch):
        monkeypatch.setattr(ray_executor.BundledModel, "of", self.bundle)
        examples = [Example(str(n), "text", 0) for n in range(8)]
        missing = {MagicMock(key=str(model), model=model): examples for model in range(models)}
        return list(self.attack(missing, dict.fromkeys(range(models)), {}))


class Token:
    pass


@pytest.mark.parametrize("searches_until_death", [None, 1])
def test_every_slot_is_kept_busy_with_few_models_in_memory(searches_until_death, monkeypatch):
    cluster = SimulatedCluster(searches_until_death)
    found = [each for each in cluster.attacked(30, monkeypatch) if not isinstance(each, Lost)]
    assert len(found) == len({(each.cell, each.example) for each in found}) == 30 * 8
    tasks, models = zip(*cluster.in_flight, strict=True)
    assert tasks[0] > 4 and max(models) <= 6


def test_a_shard_is_given_up_after_three_deaths_without_progress(monkeypatch):
    assert SimulatedCluster(0).attacked(1, monkeypatch) == [Lost("a test")] * 2 * 3
