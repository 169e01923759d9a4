import csv
import io
import tomllib

import pandas as pd
import pytest

from support.made_up_runs import change, latex, made_up_run, report_of
from textsiege.reports.data_files import csv_text
from textsiege.reports.formats import markdown, print_report
from textsiege.reports.origins import Origin
from textsiege.reports.report import write_report
from textsiege.reports.results import results_table

PLOTS = ("aua_by_attack", "clean_vs_worst_case", "accuracy_by_budget")


def first_row(text):
    row = [line for line in text.splitlines() if line.startswith("|")][2]
    return [cell.strip() for cell in row.strip("| ").split(" | ")]


@pytest.mark.parametrize(("letters", "wrong"), [("USSSF", 500), ("UUUUU", 1000), (".....", 500)])
@pytest.mark.plots
def test_every_file_states_the_setting_and_the_plots_name_a_guesser(letters, wrong, tmp_path):
    write_report([made_up_run({"one": letters}, wrong=wrong)], tmp_path)
    for name in ("results.md", "results.tex", *(f"{plot}.svg" for plot in PLOTS)):
        text = (tmp_path / name).read_text("utf-8")
        assert all(part in text for part in ("films", "some/bert", "5 of 2,000", "portable")), name
        assert ("(flag guessing): base." in text) == (wrong == 1000 and name.endswith("svg"))
    assert all((tmp_path / f"{plot}.png").read_bytes().startswith(b"\x89PNG") for plot in PLOTS)


def test_the_papers_layout():
    run = made_up_run({"one": "USSSF", "two": "UFFFS"})
    text = markdown(report_of(run))
    cells = ["base", "75.00", "20.0", "75.0", "35.0", "60.0", "25.0", "35.0", "0.0", "floor"]
    assert first_row(text) == cells
    assert " & ".join(cells[:-1]) in latex(report_of(run))
    assert "- base: steps 5." in text
    assert "li2021 with max_word_share 0.1." in text


def test_seeds_give_a_mean_and_a_standard_deviation():
    run = made_up_run({"one": "SF"}, {"one": "FF"})
    assert first_row(markdown(report_of(run)))[2] == "75.0 ± 35.4"


@pytest.mark.plots
def test_a_name_stays_text_in_every_format_and_its_control_characters_reach_none(tmp_path):
    name = r"=1+1 | <b> $\oops_{ 100%"
    runs = [made_up_run({"one": "SF"}, name=each) for each in (name, "# a\x1b[2J\u202eb")]
    write_report(runs, tmp_path)
    assert f"'{name}" in set(pd.read_csv(tmp_path / "results.csv")["defender"])
    assert r"| =1+1 \| \<b\> \$\\oops\_{ 100% " in (tmp_path / "results.md").read_text("utf-8")
    assert "- \\# a" in (tmp_path / "results.md").read_text("utf-8")
    assert r"\$\textbackslash{}oops\_\{ 100\%" in (tmp_path / "results.tex").read_text("utf-8")
    for file in ("results.md", "results.tex", *(f"{plot}.svg" for plot in PLOTS)):
        assert not {"\x1b", "\u202e"} & set((tmp_path / file).read_text("utf-8")), file


def test_a_terminal_gets_a_section_for_each_defender(monkeypatch, capsys):
    monkeypatch.setenv("FORCE_COLOR", "1")
    print_report(report_of(made_up_run({"one": "USSSF"})))
    printed = capsys.readouterr().out
    assert "base: Clean% 75.00" in printed
    assert "One 20.0 3.6 to 62.4 75.0 35.0" in " ".join(printed.split())


def test_a_row_s_config_is_toml_without_unset_keys_or_folders():
    config = tomllib.loads(Origin(made_up_run({"one": "F"}), "base").config_text([0, 1]))
    assert config["threat"] == {"preset": "li2021", "max_word_share": 0.1}
    assert (config["seeds"], config["data"]) == ([0, 1], {"test": "films.csv"})


def test_undefined_values_are_empty_in_the_csv():
    [row, _] = csv.DictReader(csv_text(results_table(made_up_run({"one": "UU"}))).splitlines())
    assert (row["aua"], row["suc"], row["queries"]) == ("0.0000", "", "")


def test_successes_are_listed_with_class_names(tmp_path):
    write_report([made_up_run({"one": "USF"})], tmp_path)
    lines = (tmp_path / "adversarial.csv").read_text("utf-8-sig").splitlines()
    assert lines[1:] == ["base,0,one,1,bad,good,'-a film,,'-a flim,2,0.9000,,"]


@pytest.mark.parametrize("text", ["=1", " =1", "\n+1", "@a", "-1", "\t1", "a\r=1"])
def test_no_text_becomes_a_formula(text):
    written = csv_text(pd.DataFrame({"text": [text], "n": [-1]}))
    [_, (cell, number)] = csv.reader(io.StringIO(written, newline=""))
    assert (cell[0] in "'a", number) == (True, "-1")


def test_the_notes_name_errors_and_texts_with_nothing_to_edit():
    run = made_up_run({"one": "FFE"})
    change(run, "0-one", 0, no_candidates=True)
    change(run, "0-one", 2, error="KeyError: 7")
    text = markdown(report_of(run))
    assert "base under One (1 of 2 failures)" in text
    assert "Error in 1 of the searches: KeyError: 7" in text
