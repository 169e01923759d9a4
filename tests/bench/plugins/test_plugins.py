import json
import re
import textwrap
from pathlib import Path

import pytest
import torch

from support.project import gist, records, results, stored
from textsiege.bench.cli import main
from textsiege.bench.cli.arguments import make_parser
from textsiege.bench.plugins import loading
from textsiege.core.errors import UsageError

HEAD = """
import itertools, random
from dataclasses import dataclass, field
import numpy as np, torch
from textsiege.attackers import Attack
from textsiege.defenders import Defender
"""


def write(code, name="mine.py"):
    Path(name).write_text(HEAD + textwrap.dedent(code))


def with_defenders(*tables, command="run"):
    listed = ",".join(each if each.startswith("{") else f'{{kind="{each}"}}' for each in tables)
    return [command, "films.toml", f"--set=defenders=[{listed}]"]


def outcomes(run, defender):
    own = (each for each in records(run) if each["defender"] == defender)
    return {r["example"]: (r["outcome"], r["adversarial"], r["queries"]) for r in own}


@pytest.mark.long
def test_plug_ins_that_change_nothing_give_the_baseline_s_records(run):
    write("""
        class Trains(Defender):
            def train_step(self, step):
                logits = step.on(step.texts).logits()
                torch.nn.functional.cross_entropy(logits, step.labels).backward()
        class Probabilities(Defender):
            def predict(self, texts, model):
                return torch.tensor(model(texts)).softmax(dim=1)
    """)
    key = json.loads((run / "manifest.json").read_text())["models"][0]["key"]
    wrapped = f'{{name="wrapped", kind="mine:Probabilities", checkpoint="runs/films/models/{key}"}}'
    assert main(with_defenders("baseline", "mine:Trains", "mine:Probabilities", wrapped)) == 0
    for name in ("mine:Probabilities", "wrapped"):
        assert outcomes(run, name) == outcomes(run, "baseline")
    assert len(outcomes(run, "mine:Trains")) == 6
    assert len(list((run / "models").iterdir())) == 3 + 1
    assert main(["verify", str(run), "--plugins", "."]) == 0


@pytest.mark.long
def test_changed_code_or_files_are_rerun_and_comments_are_not(run):
    write("""
        import helper
        class Mine(Defender):
            def predict(self, texts, model):
                return helper.SIGN * int(open("sign.txt").read()) * model(texts)
    """)
    command, cleans = with_defenders('{kind="mine:Mine", depends_on=["sign.txt"]}'), []
    for helper, sign in (("+1", "+1"), ("-1", "+1"), ("-1", "-1")):
        Path("helper.py").write_text(f"SIGN = {helper}")
        Path("sign.txt").write_text(sign)
        assert main(command) == 0
        cleans.append(results(run)["clean"][0])
    assert cleans == [cleans[0], 100 - cleans[0], cleans[0]] != [50] * 3
    before = stored(run, "records", "models")
    Path("helper.py").write_text("SIGN = (-1)  # a comment")
    assert (main(command), stored(run, "records", "models")) == (0, before)
    Path("helper.py").write_text("SIGN = 2")
    assert main(["verify", str(run), "--plugins", "."]) == 2


COUNTER = """
    weight = float(open("weight.txt").read())
    good = ("good", "great", "funny", "moving", "clever", "charming")
    scores = lambda texts: [[0.5, weight * sum(word in text for word in good)] for text in texts]
    class Beam(Attack):
        def candidates(self, words, index):
            return {words[index][::-1], words[index].upper()}
        def search(self):
            from textattack.search_methods import BeamSearch
            return BeamSearch(2)
"""


@pytest.mark.long
def test_a_function_runs_in_workers_and_its_hidden_weights_are_never_stale(run):
    write(COUNTER)
    Path("weight.txt").write_text("1")
    command = ["run", "--model", "mine:scores", "--data", "test.jsonl", "--attack", "mine:Beam"]
    command += ["--sample=12"]
    assert (main([*command, "--out=alone"]), main([*command, "--workers=2"])) == (0, 0)
    assert gist(run.parent / "test") == gist(Path("alone"))
    # Five labels are flipped, and only a positive text has words to hide.
    for each in records(Path("alone")):
        assert each["outcome"] in ("skipped", ("failed", "success")[each["label"]])
    assert results(Path("alone"))["clean"][0] == 75
    Path("weight.txt").write_text("-1")
    assert main(command) == 0
    assert results(run.parent / "test")["clean"][0] != 75


def predicting(line):
    return f"class Mine(Defender):\n  def predict(self, texts, model):\n    return {line}"


def training(*lines):
    return (
        "calls = itertools.count(1)\nclass Mine(Defender):\n  def train_step(self, step):\n    "
        + "; ".join(lines)
    )


FAULTS = {
    "scores of shape (1,)": predicting("model(texts).argmax(axis=1)"),
    "(1, 2)": predicting("model(texts)[:, :1]"),
    "scores of shape (2,)": predicting("model(texts).squeeze()"),
    "it gave None": predicting("None"),
    "not finite": predicting("model(texts) * np.nan"),
    "given one text": predicting("[model(text) for text in texts]"),
    "NameError: name 'modle' is not defined (mine.py, line 9)": predicting("modle(texts)"),
    "dependence on the batch": predicting("model(texts) - 9 * model(texts).mean(axis=0)"),
    "undeclared randomness: it scores": predicting("model(texts) + np.random.rand(len(texts), 2)"),
    "the batch: a text": predicting("(odds := np.exp(model(texts))) / odds.sum(axis=0)"),
    "no gradients": training("step.loss()"),
    "undeclared randomness: two": training(
        "(step.loss(step.zero_delta() + next(calls) * step.zero_delta().normal_())).backward()"
    ),
    "cannot be saved": training("step.state['a'] = object()", "step.loss().backward()"),
    "saving and loading": training(
        "step.model.classifier.register_forward_hook(lambda *given: 2 * given[2])",
        "step.loss().backward()",
    ),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_the_check_names_a_defender_s_fault(fault, run, capsys):
    write(FAULTS[fault])
    assert main(with_defenders("mine:Mine", command="check")) == 1
    assert fault in capsys.readouterr().out


def test_the_check_does_not_blame_a_plug_in_for_the_order_of_a_kernel_s_sums(run):
    # The gradient of an index is added up by all threads at once.
    spread = "step.model.classifier.weight.flatten()[torch.randint(9, (400_000,))]"
    write(training(f"(step.loss() + ({spread} * torch.randn(400_000)).sum()).backward()"))
    threads = torch.get_num_threads()
    torch.set_num_threads(2)
    try:
        assert main(with_defenders("mine:Mine", command="check")) == 0
    finally:
        torch.set_num_threads(threads)
    assert not torch.are_deterministic_algorithms_enabled()


@pytest.mark.parametrize(
    ("answer", "fault", "status"),
    [
        ("words[index] + 's'", "Give a list of texts", 2),
        ("[]", "no candidates", 0),
        ("[str(np.random.default_rng().random())]", "undeclared randomness", 0),
    ],
)
def test_the_check_names_an_attack_s_fault(answer, fault, status, run, capsys):
    write(f"class Mine(Attack):\n  def candidates(self, words, index):\n    return {answer}")
    assert main(["check", "films.toml", "--attack", "mine:Mine"]) == 1
    assert fault in capsys.readouterr().out
    assert main([*with_defenders("baseline"), "--attack", "mine:Mine"]) == status


@pytest.mark.long
def test_a_broken_defender_fails_before_training_and_an_unsteady_one_is_flagged(run, capsys):
    write(FAULTS["no gradients"], "broken.py")
    noisy = FAULTS["undeclared randomness: it scores"]
    write(f"{noisy}\nclass Declared(Mine):\n  randomised = True")
    assert main(with_defenders("broken:Mine", "mine:Mine", "mine:Declared")) == 3
    said = capsys.readouterr().err
    assert ("Train" in said, said.count("undeclared randomness")) == (False, 1)
    flags = results(run).groupby("defender", sort=False)["flags"].last().str.split(";")
    wanted = ("crashed", "random", "randomised")
    assert [set(each) & set(wanted) for each in flags] == [{each} for each in wanted]


@pytest.mark.parametrize(
    ("table", "code", "named"),
    [
        ("absent:Mine", "plugin-not-found", '"absent"'),
        ("mine:Absent", "plugin-import-failed", "'Absent'"),
        ("os:system", "plugin-in-stdlib", '"os"'),
        ("unfinished:Mine", "plugin-import-failed", "SyntaxError"),
        ("mine:Attack", "plugin-base-class", "textsiege.defenders.Defender"),
        ("mine:Idle", "plugin-without-hooks", "train_step or predict"),
        ("mine:Larger", "plugin-unannotated-setting", "size"),
        ("mine:Misspelt", "plugin-misspelt-hook", '"train_step"'),
        ("mine.py:Bare", "plugin-name", '".py"'),
        ("regex:Mine", "plugin-shadowed", "regex.py"),
        ("mine:Bare", "plugin-not-a-dataclass", "mine:Bare"),
        ('{kind="mine:Sized", size=-1}', None, "too small"),
        ('{kind="mine:Sized", size="big"}', None, "size"),
        ('{kind="mine:Sized", checkpoint="some/model"}', None, "changes the training"),
        ('{kind="mine:Sized", depends_on=["absent.txt"]}', None, "absent.txt"),
        ('{kind="pgd", sweep={stepz=[1]}}', None, '"steps"'),
        ('{kind="pgd", sweep={steps=1}}', None, "list"),
        ('{kind="pgd", sweep={steps=[1, 1]}}', None, "repeats"),
        ('{kind="pgd", sweep={steps=[1, -1]}}', None, "at least 0"),
        ('{kind="pgd", steps=1, sweep={steps=[2]}}', None, "steps"),
    ],
)
def test_a_mistake_in_naming_a_plug_in_or_a_sweep_is_refused(table, code, named, run):
    Path("regex.py").touch()
    Path("unfinished.py").write_text("class Mine(")
    write("""
        class Idle(Defender): ...
        class Misspelt(Defender):
            def trainstep(self, step): ...
        class Bare(Defender):
            size: int = 1
        @dataclass(frozen=True)
        class Sized(Defender):
            size: int = 1
            words: list[str] = field(default_factory=list)
            def __post_init__(self):
                if self.size < 0:
                    raise ValueError("too small")
            def train_step(self, step): ...
        class Larger(Sized):
            size = 2
    """)
    arguments = make_parser().parse_args(with_defenders(table))
    arguments.owns_process = False
    with pytest.raises(UsageError, match=re.escape(named)) as error:
        arguments.command(arguments)
    assert code in (None, error.value.code)


def test_an_installed_package_s_entry_point_is_a_kind(run, monkeypatch, capsys):
    (info := Path("site/shout-1.dist-info")).mkdir(parents=True)
    (info / "METADATA").write_text("Name: shout\nVersion: 1")
    (info / "entry_points.txt").write_text("[textsiege.defenders]\nshout = shouting:Mine")
    write(predicting("model([text.upper() for text in texts])"), "site/shouting.py")
    loading.set_plugin_folders(
        []
    )  # or undoing the next line would bring back an earlier test's folder
    monkeypatch.syspath_prepend("site")
    loading.entry_point_kinds.cache_clear()
    try:
        assert main(["list", "--json"]) == 0
        assert "shout" in json.loads(capsys.readouterr().out)["defenders"]
        assert main(with_defenders("baseline", "shout")) == 0
    finally:
        loading.entry_point_kinds.cache_clear()
    assert outcomes(run, "shout") == outcomes(run, "baseline")  # the model is uncased


@pytest.mark.plots
@pytest.mark.long
def test_a_sweep_reuses_the_rows_that_are_stored_and_a_dry_run_writes_nothing(
    run, capsys, monkeypatch
):
    monkeypatch.setattr("textsiege.bench.training.builder.SECONDS_TO_TIME", 0)
    command = with_defenders('{kind="pgd", sweep={steps=[1, 2]}}', "love")
    before = stored(run, ".")
    assert (main([*command, "--dry-run"]), stored(run, ".")) == (0, before)
    planned = capsys.readouterr().out
    assert "pgd steps=1, seed 0: stored\n  deepwordbug: 6 of 6 examples stored" in planned
    assert "To do: 3 trainings and 12 searches.\nEstimate" in planned
    assert main(["run", "films.toml", "--dry-run", "--out", "new"]) == 0
    assert ("would fail" in planned + capsys.readouterr().out, Path("new").exists()) == (
        False,
        False,
    )
    assert main(with_defenders('{kind="pgd", sweep={steps=[1, 2]}}')) == 0
    assert (len(records(run)), results(run)["defender"].nunique()) == (4 * 6, 2)
    assert "steps" in (run / "report/sweep_1.svg").read_text()


def test_a_helper_in_the_working_folder_is_part_of_the_key(run):
    Path("configs").mkdir()
    write(f"import helper\n{predicting('model(texts)')}", "configs/mine.py")
    keys = set()
    for code in ("a = 1", "a = 2"):
        Path("helper.py").write_text(code)
        loading.set_plugin_folders([Path("configs"), Path.cwd()])
        keys.add(loading.load_plugin("mine:Mine", "here").source.key)
    assert len(keys) == 2


@pytest.mark.long
def test_a_predict_that_reads_an_unlisted_file_never_keeps_its_old_figure(
    run, victim_folder, capsys
):
    write("""
        class Mine(Defender):
            def predict(self, texts, model):
                return model(texts) * float(open("scale.txt").read())
    """)
    table = f'{{kind="mine:Mine", checkpoint="{victim_folder}"}}'
    statuses = []
    for scale in ("1", "1", "-1"):
        Path("scale.txt").write_text(scale)
        statuses.append(main(with_defenders(table)))
    assert statuses == [0, 0, 3] and results(run)["clean"][0] == ""
    assert "depends_on" in capsys.readouterr().err
    assert main(with_defenders(table.replace("}", ', depends_on=["scale.txt"]}'))) == 0


@pytest.mark.long
def test_a_setting_may_be_called_rate_and_no_other_hook_s_name(run, capsys):
    write("""
        @dataclass(frozen=True)
        class Drops(Defender):
            rate: float = 0.0
            def predict(self, texts, model):
                return model([text[int(self.rate * len(text)) :] for text in texts])
        @dataclass(frozen=True)
        class Trains(Defender):
            rate: float = 1.0
            def train_step(self, step):
                (self.rate * step.loss()).backward()
        @dataclass(frozen=True)
        class Hides(Drops):
            prepare: bool = True
    """)
    assert main(with_defenders("baseline", "mine:Drops", "mine:Trains")) == 0
    assert outcomes(run, "mine:Drops") == outcomes(run, "baseline")
    assert len(outcomes(run, "mine:Trains")) == 6 and "its own" not in capsys.readouterr().err
    assert main(with_defenders("mine:Hides")) == 2
    assert 'a setting "prepare"' in capsys.readouterr().err
