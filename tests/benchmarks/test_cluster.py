"""Runs on a loopback Ray cluster, each of whose worker nodes is held to one core."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

from support.project import records
from support.ray_cluster import LoopbackCluster
from support.reviews import TINY, write_reviews
from support.workloads import short_data
from textsiege.bench import run
from textsiege.bench.executors.ray_cluster import connected
from textsiege.bench.executors.ray_executor import RayExecutor
from textsiege.bench.executors.ray_files import FileBundle

COMMAND = Path(sys.executable).with_name("textsiege")
BERT_BASE_BYTES = 438_000_000

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it needs taskset")


def add_nodes(cluster, count):
    for core in sorted(os.sched_getaffinity(0))[:count]:
        cluster.add_node(before=["taskset", "--cpu-list", str(core)])


@pytest.mark.parametrize("workers", [2, 1])
def test_two_workers_against_one(workers, tmp_path, tmp_path_factory, timed):
    """The whole command, with its start, its trainings and its report."""
    data = short_data(sample=140) | {"max_train": 6_000}
    lines = ["seeds = [0, 1]", "[data]", *(f"{k} = {json.dumps(v)}" for k, v in data.items())]
    lines += ["[model]", f'backbone = "{TINY}"', "epochs = 2", "learning_rate = 3e-4"]
    lines += [f'[[defenders]]\nkind = "{kind}"' for kind in ("baseline", "fgm", "tavat")]
    lines += [f'[[attacks]]\nkind = "{kind}"' for kind in ("textfooler", "deepwordbug")]
    (config := tmp_path / "run.toml").write_text("\n".join(lines))
    runs = tmp_path_factory.getbasetemp() / "cluster-runs"
    with LoopbackCluster() as cluster:
        add_nodes(cluster, workers)
        line = [COMMAND, "run", config, "--out", runs / str(workers), "--ray", cluster.address]
        own = os.environ | cluster.environment | {"OMP_NUM_THREADS": "1"}
        timed("Ray", f"{workers} of one core", lambda: subprocess.check_output(line, env=own))
    if len(done := list(runs.iterdir())) == 2:
        assert records(done[0]) == records(done[1])


def test_the_driver_s_ceiling(tmp_path, timed, benchmark, monkeypatch):
    """Searches that cost next to nothing, for 60 models at once. The driver's CPU time counts."""
    (tmp_path / "free.py").write_text("def scores(texts):\n    return [[1, 0]] * len(texts)\n")
    rows = [(f"review number {n} of a film " + "and so on " * 10, n % 2) for n in range(250)]
    tables = {
        "seeds": list(range(60)),
        "data": {"test": write_reviews(tmp_path / "test.jsonl", rows)},
        "defenders": [{"kind": "free:scores"}],
        "attacks": [{"kind": "null", "tries": 0}],
    }
    attack, spent = RayExecutor.attack, []

    def counted(*given):
        started = time.process_time()
        yield from attack(*given)
        spent.append(time.process_time() - started)

    monkeypatch.setattr(RayExecutor, "attack", counted)
    monkeypatch.chdir(tmp_path)
    with LoopbackCluster() as cluster:
        add_nodes(cluster, 2)
        monkeypatch.setenv("RAY_AUTH_TOKEN", cluster.environment["RAY_AUTH_TOKEN"])
        found = timed("the driver", "15,000 records", lambda: run(tables, ray=cluster.address))
    assert len(found.records) == 15_000
    benchmark.extra_info["records a second of the driver's CPU"] = round(15_000 / sum(spent))


def test_moving_bert_base(tmp_path, timed):
    (tmp_path / "weights").write_bytes(os.urandom(BERT_BASE_BYTES))
    with connected("local", 1):
        timed(
            "438 MB",
            "in and out of the store",
            lambda: FileBundle.of(tmp_path).unpack(tmp_path / "b"),
        )
