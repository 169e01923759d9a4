import csv
import io

import pandas as pd
import pytest

from support.made_up_runs import made_up_run
from textsiege.reports.report import write_report
from textsiege.reports.stats.metrics import results_table
from textsiege.reports.tables.csv_files import csv_text
from textsiege.reports.tables.latex import latex
from textsiege.reports.tables.markdown import markdown

PLOTS = ("aua_by_attack", "clean_vs_worst_case", "accuracy_by_budget")


def first_row(text):
    row = [line for line in text.splitlines() if line.startswith("|")][2]
    return [cell.strip() for cell in row.strip("| ").split(" | ")]


@pytest.mark.parametrize("letters", ["USSSF", "UUUUU", "....."])
@pytest.mark.plots
def test_every_file_is_written_and_states_the_setting(letters, tmp_path):
    write_report([made_up_run({"one": letters})], tmp_path)
    for name in ("results.md", "results.tex", *(f"{plot}.svg" for plot in PLOTS)):
        text = (tmp_path / name).read_text("utf-8")
        assert all(part in text for part in ("films", "some/bert", "5 of 2,000", "portable")), name
    assert all((tmp_path / f"{plot}.png").read_bytes().startswith(b"\x89PNG") for plot in PLOTS)


@pytest.mark.parametrize(("wrong", "warned"), [(500, False), (1000, True)])
@pytest.mark.plots
def test_the_plots_name_a_model_that_guesses(wrong, warned, tmp_path):
    write_report([made_up_run({"one": "UUFFF"}, wrong=wrong)], tmp_path)
    for plot in PLOTS:
        assert ("(flag guessing): base." in (tmp_path / f"{plot}.svg").read_text("utf-8")) == warned


def test_the_papers_layout():
    run = made_up_run({"one": "USSSF", "two": "UFFFS"})
    text = markdown(run, results_table(run))
    cells = ["base", "75.00", "20.0", "75.0", "35.0", "60.0", "25.0", "35.0", "0.0", "floor"]
    assert first_row(text) == cells
    assert " & ".join(cells) in latex(run, results_table(run))
    assert "- base: steps 5." in text
    assert "li2021 with max_word_share 0.1." in text


def test_seeds_give_a_mean_and_a_standard_deviation():
    run = made_up_run({"one": "SF"}, {"one": "FF"})
    assert first_row(markdown(run, results_table(run)))[2] == "75.0 ± 35.4"


@pytest.mark.plots
def test_a_name_stays_text_in_every_format(tmp_path):
    name = r"=1+1 | <b> $\oops_{ 100%"
    write_report([made_up_run({"one": "SF"}, name=name)], tmp_path)
    with (tmp_path / "results.csv").open() as file:
        assert next(csv.DictReader(file))["defender"] == f"'{name}"
    assert r"=1+1 \| \<b\> \$\\oops\_{ 100%" in (tmp_path / "results.md").read_text()
    assert r"\$\textbackslash{}oops\_\{ 100\%" in (tmp_path / "results.tex").read_text()


def test_undefined_values_are_empty_in_the_csv():
    [row, _] = csv.DictReader(csv_text(results_table(made_up_run({"one": "UU"}))).splitlines())
    assert (row["aua"], row["suc"], row["queries"]) == ("0.0000", "", "")


def test_successes_are_listed_with_class_names(tmp_path):
    write_report([made_up_run({"one": "USF"})], tmp_path)
    lines = (tmp_path / "adversarial.csv").read_text("utf-8-sig").splitlines()
    assert lines[1:] == ["base,0,one,1,bad,good,'-a film,,'-a flim,2,0.9000,"]


@pytest.mark.plots
def test_control_characters_reach_no_output(tmp_path):
    write_report([made_up_run({"one": "SF"}, name="# a\x1b[2J\u202eb")], tmp_path)
    for name in ("results.md", "results.tex", *(f"{plot}.svg" for plot in PLOTS)):
        assert not {"\x1b", "\u202e"} & set((tmp_path / name).read_text("utf-8")), name
    assert "- \\# a" in (tmp_path / "results.md").read_text("utf-8")


@pytest.mark.parametrize("text", ["=1", " =1", "\n+1", "@a", "-1", "\t1", "a\r=1"])
def test_no_text_becomes_a_formula(text):
    written = csv_text(pd.DataFrame({"text": [text], "n": [-1]}))
    [_, (cell, number)] = csv.reader(io.StringIO(written, newline=""))
    assert (cell[0] in "'a", number) == (True, "-1")


def test_the_notes_name_errors_and_texts_with_nothing_to_edit():
    run = made_up_run({"one": "FFE"})
    run.records["0-one"]["0"]["no_candidates"] = True
    run.records["0-one"]["2"]["error"] = "KeyError: 7"
    text = markdown(run, results_table(run))
    assert "base under One (1 of 2 failures)" in text
    assert "Error in 1 of the searches: KeyError: 7" in text
