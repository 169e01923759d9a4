"""A function or a server that changes never keeps its old figure, and is never mixed with it."""

import itertools
import random
from pathlib import Path

import pytest

from support.project import results, stored
from support.spam import chance, serving, write_config
from textsiege.bench.cli import main

INVISIBLE = dict.fromkeys(map(ord, "\u200b\u2060\u00ad\u034f\ufe00"))
ATTACK = '{kind="disguise",tricks=["invisible"]}'
GUARD = f"""
from pathlib import Path
from support.spam import chance

def scores(texts):
    with Path("calls.txt").open("a") as calls:
        calls.write("." * len(texts))
    setting = Path("setting.txt").read_text()
    strips = setting == "strips" or Path("calls.txt").stat().st_size < int(setting)
    return [chance(text.translate({INVISIBLE}) if strips else text) for text in texts]
"""


class Guard:
    """It takes invisible characters out of a text, until it is told to stop."""

    def __init__(self, table, log=None):
        self.table, self.log = table, log
        self.strip_until(None)

    def strip_until(self, calls):
        Path("setting.txt").write_text("strips" if calls is None else str(calls))

    @property
    def calls(self):
        return Path("calls.txt").stat().st_size

    def run(self, keys="", *options):
        config = write_config(Path(), f"{{{self.table}{keys}}}", attacks=ATTACK)
        return main(["run", config, "--sample=8", "--out=run", "--workers=1", *options])

    @property
    def aua(self):
        return results(Path("run"))["aua"][0]


@pytest.fixture(params=["function", "server"])
def guard(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("guard.py").write_text(GUARD)
    if request.param == "function":
        yield Guard('kind="guard:scores"')
        return
    module = {}
    exec(GUARD, module)
    with serving(lambda body, *_: (200, {"scores": module["scores"](body["texts"])}, {})) as log:
        yield Guard(f'kind="http",url="{log.url}"', log)


def forget_a_record():
    [path] = Path("run/records").iterdir()
    path.write_text("".join(path.read_text().splitlines(keepends=True)[1:]))


def test_a_finished_run_is_never_reused_and_nothing_is_deleted(guard):
    assert guard.run() == 0
    robust, paid, calls = guard.aua, stored(Path("run"), "answers", "records"), guard.calls
    assert main(["export", "run", "--out=base"]) == 0
    guard.strip_until(0)
    assert guard.run() == 0 and guard.aua < robust - 50
    assert paid.items() <= stored(Path("run"), "answers", "records").items()
    assert main(["compare", "base", "run", "--strict"]) == 1
    guard.strip_until(None)
    before = guard.calls
    assert guard.run() == 0 and guard.aua == robust and guard.calls - before == calls


@pytest.mark.parametrize("why", ["version", "unfinished"])
@pytest.mark.parametrize("changes", [False, True])
def test_answers_are_reused_only_while_edited_texts_too_get_them_again(why, changes, guard, capsys):
    keys = ',version="3"' * (why == "version")
    assert guard.run(keys) == 0
    robust = guard.aua
    if why == "unfinished":
        forget_a_record()
    guard.strip_until(0 if changes else None)
    assert guard.run(keys) == 0
    assert len(list(Path("run/records").iterdir())) == 1 + changes
    assert guard.aua < robust - 50 if changes else guard.aua == robust
    assert ("attacked again" in capsys.readouterr().err) == changes


def test_another_version_is_another_model(guard):
    assert guard.run(',version="3"') == guard.run(',version="4"') == guard.run(',version="3"') == 0
    assert len(list(Path("run/records").iterdir())) == 2


def test_a_model_swapped_in_mid_run_gets_no_figure_and_its_answers_are_not_used_again(guard):
    assert guard.run("", "--out=whole") == 0
    guard.strip_until(2 * guard.calls - 400)
    assert guard.run(',version="3"') == 3 and guard.aua == ""
    assert "changed during the run" in Path("run/report/results.md").read_text()
    guard.strip_until(None)
    assert guard.run(',version="3"') == 0 and guard.aua == results(Path("whole"))["aua"][0]
    assert len(list(Path("run/records").iterdir())) == 2


def test_a_second_export_replaces_the_first(guard):
    for calls in (None, 0):
        guard.strip_until(calls)
        assert guard.run() == main(["export", "run", "--out=board"]) == 0
    assert main(["report", "board", "--out=page/report"]) == 0
    assert results(Path("page"))["aua"].tolist() == [guard.aua] * 2  # with the worst case


@pytest.mark.parametrize(("from_request", "status"), [(0, 2), (8, 3)])
def test_replies_out_of_order_give_no_figure(from_request, status, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def shuffling(body, number, _):
        texts = sorted(body["texts"], reverse=True) if number >= from_request else body["texts"]
        return 200, {"scores": list(map(chance, texts))}, {}

    with serving(shuffling) as log:
        assert Guard(f'kind="http",url="{log.url}"').run() == status
    assert "out of order" in capsys.readouterr().err


@pytest.mark.parametrize("noise", [0.02, 3])
def test_a_noisy_server_is_not_taken_for_another(noise, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    seeds = itertools.count()

    def jittering(body, *_):
        rng = random.Random(next(seeds))
        rows = [[0, 8 * chance(text) - 4 + rng.gauss(0, noise)] for text in body["texts"]]
        return 200, {"scores": rows}, {}

    with serving(jittering) as log:
        assert Guard(f'kind="http",url="{log.url}",concurrency=1').run() == 0


@pytest.mark.parametrize("seed", range(3))
def test_nor_is_one_whose_labels_flip_now_and_then(seed, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    rng = random.Random(seed)

    def flipping(body, *_):
        chances = (chance(text.translate(INVISIBLE)) for text in body["texts"])
        labels = ["spam" if each > 0.5 and rng.random() > 0.1 else "ham" for each in chances]
        return 200, {"labels": labels}, {}

    with serving(flipping) as log:
        assert Guard(f'kind="http",url="{log.url}",concurrency=1').run() == 0
    assert "some successes are luck" in capsys.readouterr().err


def test_a_random_function_with_emptied_weights_is_attacked_afresh(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("noisy.py").write_text(
        "import random\nfrom pathlib import Path\nfrom support.spam import chance\n"
        "def f(texts):\n    weight = float(Path('weight.txt').read_text())\n"
        "    return [weight * chance(text) * random.uniform(0.9, 1) for text in texts]\n"
    )
    recalls = []
    for weight in "10":
        Path("weight.txt").write_text(weight)
        config = write_config(tmp_path, '"noisy:f"', attacks='"null"')
        assert main(["run", config, "--sample=2", "--out=run"]) == 0
        recalls.append(results(Path("run"))["clean"][0])
    assert recalls[0] > 70 and recalls[1] == 0
