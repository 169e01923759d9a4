"""Real processes, stopped at seeded moments. KILL_ROUNDS=10 makes twenty stops."""

import os
import random
import signal
import subprocess
import sys
import time

import pytest

from support.project import CONFIG, records
from support.reviews import reviews, write_reviews
from textsiege.bench.cli import main

USES_THE_REAL_ENCODER = True  # no patch reaches the processes that it starts
ROUNDS = int(os.environ.get("KILL_ROUNDS", "3"))
# In turn: one in training, and one in attacking.
STOPS = (
    signal.SIGKILL,
    signal.SIGINT,
    signal.SIGTERM,
    signal.SIGKILL,
    "full disk",
    "full disk",
    signal.SIGINT,
)
PROGRAM = """
import sys
from textsiege.bench.cli import main
from textsiege.defenders import snapshots
snapshots.MIN_SECONDS_APART, snapshots.MAX_TIME_SHARE = 0.2, 0.3
sys.exit(main())
"""
SEARCHES = 3 * 2 * 24


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kills")
    write_reviews(folder / "train.jsonl", reviews(160, seed=6))
    write_reviews(folder / "test.jsonl", reviews(24, seed=7))
    config = CONFIG.replace("sample = 6", "").replace('"pgd"', '"tavat"')
    (folder / "films.toml").write_text(config + '[[attacks]]\nkind = "textbugger"\n')
    assert main(["run", str(folder / "films.toml"), "--out", str(folder / "undisturbed")]) == 0
    return folder


def contents(run, *patterns):
    return {p.relative_to(run): p.read_bytes() for each in patterns for p in run.glob(each)}


def stop_when(reached, delay, stop, arguments):
    import resource

    process = subprocess.Popen(
        [sys.executable, "-c", PROGRAM, *arguments],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    while not reached():
        assert process.poll() is None, process.communicate()
        time.sleep(0.005)
    time.sleep(delay)
    if stop == "full disk":
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (9_000, 9_000))
    else:
        (os.killpg if stop == signal.SIGINT else os.kill)(process.pid, stop)
    # Workers hold the pipes open for as long as they live.
    _, said = process.communicate(timeout=120)
    assert b"Traceback" not in said, said.decode()
    statuses = {signal.SIGKILL: -9, signal.SIGINT: 130, signal.SIGTERM: 143, "full disk": 2}
    assert process.returncode == statuses[stop], said.decode()
    assert (b"make room" in said) == (stop == "full disk"), said.decode()


@pytest.mark.skipif(sys.platform != "linux", reason="it limits another process's file size")
@pytest.mark.parametrize("seed", range(ROUNDS))
@pytest.mark.long
def test_a_run_stopped_in_training_and_in_attacking_ends_the_same(seed, project):
    rng, run = random.Random(seed), project / f"stopped-{seed}"
    arguments = ["run", str(project / "films.toml"), "--out", str(run)]
    models, lines = rng.randrange(3), rng.randrange(1, SEARCHES // 2)

    def training():
        return len(list(run.glob("predictions/*.jsonl"))) >= models and any(
            run.glob("*/*.snapshot")
        )

    def attacking():
        return sum(each.count(b"\n") for each in contents(run, "records/*").values()) >= lines

    stop_when(training, rng.uniform(0, 0.4), STOPS[2 * seed % len(STOPS)], arguments)
    workers = f"--workers={2 - seed % 2}"
    stop_when(
        attacking, rng.uniform(0, 0.02), STOPS[(2 * seed + 1) % len(STOPS)], [*arguments, workers]
    )
    assert main(arguments) == 0
    assert records(run) == records(project / "undisturbed")
    kept = ("models/**/*.safetensors", "predictions/*", "report/results.csv")
    assert contents(run, *kept) == contents(project / "undisturbed", *kept)
    assert all(each.is_dir() and not each.suffix for each in (run / "models").iterdir())
