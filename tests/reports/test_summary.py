import random
import re
import shutil
import subprocess

import pytest
from rich.cells import cell_len

from support.made_up_runs import made_up_run, report_of
from textsiege.reports.gate import decision, output
from textsiege.reports.latex import latex_files
from textsiege.reports.summary import summary_markdown, terminal_lines
from textsiege.reports.verdict import Verdict, edited_text

FRAGILE, ROBUST = "S" * 30 + "F" * 10, "S" * 10 + "F" * 30


def board(**rows):
    return report_of(
        *(made_up_run({"swaps": letters}, name=name) for name, letters in rows.items())
    )


def test_the_verdict_has_the_figures_and_the_test():
    said = " ".join(Verdict(board(baseline=FRAGILE, better=ROBUST)).sentences)
    assert "from 100.0% of the sample to 25.0%" in said and "breaks 75%" in said
    assert "best is better, with 75.0%" in said and "+50.0 points" in said
    assert "which is significant" in said
    close = " ".join(Verdict(board(baseline=FRAGILE, better="F" + FRAGILE[1:])).sentences)
    assert "not significant" in close


def test_a_lead_is_positive_when_the_baseline_wins():
    said = " ".join(Verdict(board(baseline=ROBUST, worse=FRAGILE)).sentences)
    assert "best is baseline" in said and "Against worse that is +50.0" in said


@pytest.mark.parametrize("seed", range(8))
def test_any_board_fits_thirty_lines_of_a_hundred_columns(seed):
    rng = random.Random(seed)
    attacks = [f"{n} " + "long attack " * rng.randint(0, 6) for n in range(rng.choice([1, 3, 30]))]
    runs = [
        made_up_run(
            {each: "".join(rng.choices("SSFFU", k=20)) for each in attacks},
            name=f"{n}" + "名" * rng.randint(0, 60),
        )
        for n in range(rng.choice([1, 2, 14]))
    ]
    lines = terminal_lines(Verdict(report_of(*runs)), ["where", "next"])
    assert len(lines) <= 30 and max(map(cell_len, lines)) <= 100
    assert not any("\n" in line for line in lines)


def test_an_example_shows_its_edit_however_long_the_text():
    start = "word " * 100
    shown = edited_text(f"{start}a good film {start}", f"{start}a go\u200bod film {start}")
    assert "a [good -> go[U+200B]od] film" in shown and len(shown) <= 96


def test_names_stay_text_in_the_summary():
    page = summary_markdown(Verdict(board(**{"baseline": FRAGILE, "<b>*x*|": ROBUST})), "a.png")
    assert "<b>" not in page.replace("\\<", "") and page.count("![") == 1


def gate(base, new, **options):
    runs = (made_up_run({"swaps": letters}) for letters in (base, new))
    return decision.compare(*runs, max_drop=1, **options)


def test_the_gate_leads_with_the_change_that_matters():
    headline = output.comparison_markdown(gate(FRAGILE, ROBUST)).splitlines()[0]
    assert headline.endswith("passed. Swaps Aua% rose from 25.0 to 75.0")


@pytest.mark.parametrize(("least", "fails"), [(75, False), (75.1, True)])
def test_the_gate_can_ask_for_a_least_worst_case(least, fails):
    comparison = gate(FRAGILE, ROBUST, min_aua=least)
    assert comparison.failed == fails == (b"<failure" in output.junit(comparison))


def test_the_main_table_marks_the_best_and_the_significant():
    files = dict(latex_files(board(baseline=FRAGILE, better=ROBUST), ""))
    assert all(
        text.count(r"\begin{table*}") == text.count(r"\label") == 1 for text in files.values()
    )
    rows = re.findall(r"^(?:baseline|better) &.*", files["results.tex"], re.M)
    assert r"\textbf" not in rows[0] and r"\textbf{75.0}$^\dagger$" in rows[1]


@pytest.mark.long
@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs LaTeX")
def test_every_table_compiles(tmp_path):
    files = dict(
        latex_files(board(**{"baseline": FRAGILE, r"a_b & 5% #1 $x^2$ \input{x} ~": ROBUST}), "")
    )
    body = "\n".join(files.values())
    preamble = r"\documentclass{article}\usepackage{booktabs,graphicx}"
    (tmp_path / "paper.tex").write_text(rf"{preamble}\begin{{document}}{body}\end{{document}}")
    command = ["pdflatex", "-halt-on-error", "-no-shell-escape", "paper.tex"]
    done = subprocess.run(
        command, cwd=tmp_path, capture_output=True, text=True, stdin=subprocess.DEVNULL
    )
    assert done.returncode == 0, done.stdout[-2_000:]
