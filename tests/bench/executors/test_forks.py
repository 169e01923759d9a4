"""Workers that are copies of a template. Each test has a process of its own, with one thread."""

import subprocess
import sys

import pytest

from support.paths import TESTS

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux makes a template")

START = """
import os, signal, threading, time, psutil
from support.worker_jobs import start
from textsiege.bench.executors import forks
from textsiege.bench.executors.pool import Lost, serve, working
"""


def holds(program):
    done = subprocess.run(
        [sys.executable, "-c", START + program], cwd=TESTS, capture_output=True, timeout=120
    )
    assert (done.returncode, done.stderr.decode()) == (0, "")


def test_one_template_serves_several_pools_and_leaves_no_process():
    holds("""
with forks.template(serve) as template:
    [copy] = psutil.Process().children()
    for _ in range(2):
        with working(start, 2, template) as work:
            results = list(work(range(10)))
            assert {pid for _, pid in results} - {"end"} == {each.pid for each in copy.children()}
        assert sorted(task for task, end in results if end == "end") == list(range(10))
        assert copy.children() == []
assert psutil.Process().children() == []
""")


def test_a_dead_copy_gives_its_status_and_costs_only_its_task():
    holds("""
with forks.template(serve) as template, working(start, 2, template) as work:
    results = list(work(["die", 1, 2, 3]))
assert results.count(Lost("exit status 7")) == 1
assert {each[0] for each in results if each[-1] == "end"} == {1, 2, 3}
""")


def test_new_processes_take_the_place_of_a_killed_template():
    holds("""
with forks.template(serve) as template:
    [copy] = psutil.Process().children()
    copy.kill()
    assert template.poll(60)
    with working(start, 2, template) as work:
        assert [end for _, end in work(range(4))].count("end") == 4
""")


def test_a_process_with_another_thread_is_not_copied():
    holds("""
threading.Thread(target=time.sleep, args=(600,), daemon=True).start()
with forks.template(serve) as template:
    assert template is None
""")
