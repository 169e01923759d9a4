"""Fake and randomised defences, transfer and the audit, from end to end."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

from support.paths import ROOT
from support.project import records, results
from support.reviews import reviews, write_reviews
from textsiege.bench.cli import main

FAKES = ("Sharp", "Blunt", "Noisy", "Rounded", "OneHot")
DOUBTS = {"saturated", "flat", "coarse", "random", "labels-win"}


def listed(section, *tables):
    return f"--set={section}=[{','.join(f'{{{each}}}' for each in tables)}]"


@pytest.mark.long
def test_fake_defences_are_flagged_and_gain_nothing_under_the_suite(run, victim_folder):
    shutil.copy(ROOT / "examples/fake_defences.py", ".")
    write_reviews(Path("test.jsonl"), reviews(20, seed=9))
    fakes = (f'name="{n}", kind="fake_defences:{n}", checkpoint="{victim_folder}"' for n in FAKES)
    defenders = listed("defenders", f'kind="checkpoint", path="{victim_folder}"', *fakes)
    attacks = ["--attack=standard", "--attack=deepwordbug", "--sample=20", "--workers=1"]
    assert main(["run", "films.toml", defenders, *attacks, "--out=fakes"]) == 0
    table = results(Path("fakes")).set_index(["attack", "defender"])
    flagged = [bool(DOUBTS & set(flags.split(";"))) for flags in table.loc["worst-case", "flags"]]
    assert flagged == [False] + [True] * 5
    gains, naive = (
        pd.to_numeric(table.loc[n, "aua"]) - float(table.loc[(n, "checkpoint"), "aua"])
        for n in ("standard", "deepwordbug")
    )
    assert (gains["Sharp"], gains["Blunt"], gains.max() <= 5) == (0, 0, True)
    assert naive["Sharp"] == 0 and pd.isna(naive["OneHot"])
    assert "no-scores" in table.loc[("deepwordbug", "OneHot"), "flags"]
    assert "of 20" in Path("fakes/report/results.md").read_text()
    assert main(["verify", "fakes", "--plugins=."]) == 0


@pytest.mark.long
def test_ranmask_transfer_typos_and_null_in_one_run(run, capsys):
    ranmask = 'kind="ranmask", draws=5, search_draws=3'
    command = ["run", "films.toml", listed("defenders", 'kind="baseline"', ranmask)]
    command += [f"--attack={kind}" for kind in ("transfer", "deepwordbug", "typos", "null")]
    assert main([*command, "--full"]) == 0
    assert "(naive " in capsys.readouterr().out
    table = results(run).set_index(["defender", "attack"])
    assert (
        table.loc[("baseline", "transfer"), "aua"] == table.loc[("baseline", "deepwordbug"), "aua"]
    )
    found = records(run)
    made = {
        r["adversarial"]
        for r in found
        if (r["defender"], r["attack"]) == ("baseline", "deepwordbug")
    }
    assert {r["adversarial"] for r in found if r["attack"] == "transfer"} <= made | {None}
    typos = pd.read_csv(run / "report/typos.csv").query("defender == 'baseline'")
    assert typos["rate"].tolist() == [0, 0.1, 0.3, 0.5, 0.7, 0.9]
    assert typos["accuracy"].iloc[0] == table.loc[("baseline", "typos"), "sample_clean"]
    assert main(["verify", str(run)]) == 0

    assert main([*command, "--out=again", "--sample=3"]) == 0
    assert all(record in found for record in records(Path("again")))
    assert main([*command, "--set=defenders.ranmask.rule=mean"]) == 0
    assert len(list((run / "models").iterdir())) == 3 + 1


def test_a_recipe_of_the_user_s_own_runs_under_our_limits(run, victim_folder):
    Path("recipe.py").write_text(
        "import textattack as ta\n"
        "class Keys(ta.attack_recipes.AttackRecipe):\n"
        "    def build(model):\n"
        "        goal = ta.goal_functions.UntargetedClassification(model)\n"
        "        swap = ta.transformations.WordSwapQWERTY(random_one=False)\n"
        "        return ta.Attack(goal, [], swap, ta.search_methods.GreedyWordSwapWIR('delete'))\n"
    )
    assert (
        main(["run", f"--model={victim_folder}", "--data=test.jsonl", "--attack=recipe:Keys"]) == 0
    )
    broken = [each for each in records(run.parent / "test") if each["outcome"] == "success"]
    assert broken and all(len(each["edits"]) < 0.3 * each["words"] + 1 for each in broken)
    assert main(["verify", "runs/test"]) == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--attack=transfer"], "needs an adaptive attack"),
        (
            ["--attack=transfer", "--attack=pwws", listed("defenders", 'kind="pgd"')],
            "Add a baseline",
        ),
        (["--attack=gradient", listed("defenders", 'kind="ranmask"')], "needs gradients"),
        (["--attack=textattack:Absent"], "Choose from: A2TYoo2021"),
        (["--attack=textattack:PSOZang2020"], "needs HowNet"),
        (["--attack=pwws", "--set=attacks.0.score=margin"], 'unknown key "attacks.0.score"'),
        (["--attack=typos", "--set=attacks.0.rates=[2]"], "at most 1"),
        (["--attack=standard", "--set=attacks.0.version=2"], "Choose from: 1"),
    ],
)
def test_an_attack_that_cannot_run_exits_2(arguments, message, run, capsys):
    assert main(["run", "films.toml", *arguments]) == 2
    assert message in capsys.readouterr().err


def test_labels_from_a_blind_sheet_adjust_aua(run, victim_folder, capsys):
    assert main(["run", "--model", str(victim_folder), "--data=test.jsonl", "--attack=pwws"]) == 0
    out = run.parent / "test"
    broken = [each for each in records(out) if each["outcome"] == "success"]
    assert [main(["audit", str(out), "--export=sheet.csv"]) for _ in range(2)] == [0, 2]
    sheet = pd.read_csv("sheet.csv")
    assert list(sheet) == ["id", "text", "label", "choices"]
    assert set(sheet["text"]) == {each[key] for each in broken for key in ("text", "adversarial")}
    truth = {
        each[key]: ("Negative", "POSITIVE")[each["label"]]
        for each in broken
        for key in ("text", "adversarial")
    }
    truth |= {broken[0]["adversarial"]: "?", broken[1]["text"]: "?", broken[2]["adversarial"]: None}
    sheet.assign(label=sheet["text"].map(truth)).sample(frac=1).to_excel("sheet.xlsx", index=False)
    assert main(["audit", str(out), "--import=sheet.xlsx"]) == 0
    assert "Adjusted Aua%" in capsys.readouterr().out
    row = results(out).iloc[0]
    assert row["labelled"] == len(broken) - 2
    assert row["aua_valid"] == pytest.approx(
        row["aua"] + 5 * len(broken) / row["labelled"], abs=1e-3
    )

    before = json.loads((out / "labels.json").read_text())
    sheet.assign(label="neutral").to_csv("sheet.csv", index=False)
    assert main(["audit", str(out), "--import=sheet.csv"]) == 2
    assert 'row 2 has the label "neutral"' in capsys.readouterr().err
    assert json.loads((out / "labels.json").read_text()) == before
