"""Worker processes, the shards that they take, and how many there are."""

import os
import random
import signal
import subprocess
import sys
from collections import Counter
from types import SimpleNamespace

import psutil
import pytest

from support.paths import TESTS
from textsiege.bench import devices
from textsiege.bench.plan import Cell, Model
from textsiege.bench.shards import MAX_CUDA_SHARD, MAX_SHARD, make_shards
from textsiege.core.examples import Example
from textsiege.tasks.classification.task import Classification

GB = 2**30
SPARES = [0, 1, 3] if sys.platform == "linux" else [0]
START = """
import os, psutil, signal
from support.worker_jobs import start
from textsiege.bench.executors.base import Lost
from textsiege.bench.executors.pool import fork_spares, worker_pool
"""
HANGING_PARENT = """
fork_spares({})
try:
    with worker_pool(start, 2) as work:
        for _, pid in work(["hang", "hang"]):
            print(pid, flush=True)
except KeyboardInterrupt:
    pass
"""


def check_in_a_new_process(program):
    """It has no main file, like a notebook."""
    done = subprocess.run(
        [sys.executable, "-c", START + program], cwd=TESTS, capture_output=True, timeout=120
    )
    assert (done.returncode, done.stderr.decode()) == (0, "")


@pytest.mark.parametrize("spares", SPARES)
def test_every_task_runs_once_and_a_dead_worker_costs_only_the_rest_of_its_own(spares):
    check_in_a_new_process(f"""
fork_spares({spares})
with worker_pool(start, 2) as work:
    results = list(work(range(10)))
    assert sorted(task for task, end in results if end == "end") == list(range(10))
    workers = {{pid for _, pid in results}} - {{"end", os.getpid()}}
    assert len(workers) == 2
    for ended in ({{1, 2, 3}}, set()):  # the second death leaves no worker
        results = list(work(["die", 1, 2, 3]))
        assert results.count(Lost("exit status 7")) == 1
        assert {{each[0] for each in results if each[-1] == "end"}} == ended
        assert any(each[0] == "die" for each in results)
assert not any(map(psutil.pid_exists, workers))
""")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks its workers")
def test_the_spares_serve_first_and_then_new_workers():
    check_in_a_new_process("""
def workers():
    with worker_pool(start, 2) as work:
        return {pid for _, pid in work(range(4))} - {"end"}
fork_spares(2)
spares = {child.pid for child in psutil.Process().children()}
assert workers() == spares
assert len(workers() - spares) == 2
""")


@pytest.mark.parametrize("stop", ["ctrl-c", "kill"])
@pytest.mark.parametrize("spares", SPARES)
def test_no_worker_outlives_its_parent(stop, spares):
    parent = subprocess.Popen(
        [sys.executable, "-c", START + HANGING_PARENT.format(spares)],
        cwd=TESTS,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    assert all(psutil.pid_exists(int(parent.stdout.readline())) for _ in range(2))
    if stop == "kill":
        parent.kill()
    else:
        os.killpg(parent.pid, signal.SIGINT)
    # The workers hold the pipes open for as long as they live.
    assert parent.communicate(timeout=60) == (b"", b"")


@pytest.mark.parametrize("seed", range(20))
def test_shards_hold_each_missing_search_once_and_split_no_example(seed):
    rng = random.Random(seed)
    examples = [Example(str(n), "text", 0) for n in range(rng.randint(1, 300))]
    models = [Model(str(n), 0, "", "", None, Classification(("a", "b"))) for n in range(3)]
    cells = [Cell(str(n), rng.choice(models), "", "", None) for n in range(6)]
    missing = {cell: rng.sample(examples, rng.randint(1, len(examples))) for cell in cells}
    device = rng.choice(["cpu", "cuda"])
    shards = [
        [(cell, each) for model, own in shard.items() for cell, each in own if cell.model == model]
        for shard in make_shards(missing, rng.randint(1, 8), device)
    ]
    wanted = [(cell, each) for cell, own in missing.items() for each in own]
    assert Counter(search for shard in shards for search in shard) == Counter(wanted)
    sizes = [len({each for _, each in shard}) for shard in shards]
    assert sum(sizes) == len({each for _, each in wanted})
    assert max(sizes) <= (MAX_SHARD if device == "cpu" else MAX_CUDA_SHARD)


@pytest.mark.parametrize(
    ("device", "cores", "memory", "searches", "expected"),
    [
        ("cpu", 2, 16, 1_800, 2),
        ("cpu", 2, 16, 300, 1),
        ("cpu", 2, 1, 1_800, 1),
        ("cpu", 12, 64, 9_000, 6),  # eight would leave four cores idle
        ("cpu", 13, 64, 9_000, 6),
        ("cpu", 64, 13, 9_000, 4),
        ("cuda", 16, 64, 9_000, 3),  # the GPU has 20 GB free
    ],
)
def test_the_default_number_of_workers(device, cores, memory, searches, expected, monkeypatch):
    monkeypatch.setattr(devices, "cores", lambda: cores)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=memory * GB))
    monkeypatch.setattr("torch.cuda.mem_get_info", lambda _: (20 * GB, 24 * GB))
    assert devices.default_workers(device, searches, GB // 2) == expected
