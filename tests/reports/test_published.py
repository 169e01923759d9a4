"""A report shows the papers' figures beside its own, for the same data, defender and attack."""

import pytest

from support.made_up_runs import latex, made_up_run, report_of
from textsiege.reports.formats import markdown
from textsiege.reports.published import published_tables


def run_on(
    data, name="ours", title="TextFooler", words="counter-fitted vectors", threat=(), sweep=None,
    edits="neighbours", **table,
):  # fmt: skip
    def edit(manifest):
        manifest["data"]["name"] = data
        manifest["attacks"][0] |= {"title": title, "settings": {"edits": edits}}
        manifest["resources"]["names"]["word candidates"] = words
        manifest["defenders"][0]["sweep"] = sweep
        manifest["config"]["threat"].update(threat)
        manifest["config"]["defenders"][0] |= table

    return made_up_run({"textfooler": "FSSU"}, name=name, edit=edit)


def published(*runs):
    return [grid for grid in report_of(*runs).side_tables if "Published" in grid.header]


@pytest.mark.parametrize("data", ["AG News", "ag-news", "ag_news", "fancyzhx/ag_news"])
def test_each_row_gets_the_figures_of_its_kind(data):
    runs = run_on(data, "baseline", kind="baseline"), run_on(data, kind="freelb++")
    [grid] = published(*runs)
    assert grid.groups == ["", "Clean%", "Clean%", "TextFooler", "TextFooler"]
    assert grid.rows == [
        ["baseline", "75.0", "94.5", "25.0", "19.1"],
        ["ours", "75.0", "95.1", "25.0", "51.5"],
    ]
    assert "BERT-base in Li et al." in markdown(report_of(*runs))


@pytest.mark.parametrize(
    "other",
    [
        {"data": "films"},
        {"data": "AG News (validation)"},
        {"title": "TextFooler (margin)"},
        {"threat": {"preset": "meaning"}},
        {"threat": {"max_candidates": 8}},
        {"threat": {"min_similarity": -1}},
        {"threat": {"queries_per_word": 5}},
        {"words": "WordNet"},
        {"words": "jia2019", "title": "TextBugger", "edits": "bugs"},
        {"sweep": {"name": "pgd", "values": {"steps": 5}}},
        {"kind": "edit-training"},
        {"with": [{"kind": "flooding"}]},
    ],
)
def test_what_no_paper_measured_gets_no_published_figure(other):
    assert published(run_on("AG News"))
    assert not published(run_on(**{"data": "AG News"} | other))


def test_a_note_says_what_the_published_figures_need():
    def notes(data, words):
        return " ".join(report_of(run_on(data, words=words)).notes)

    assert "published figures of TextFooler are left out" in notes("AG News", "WordNet")
    assert "left out" not in notes("AG News", "counter-fitted vectors") + notes("films", "WordNet")


def test_the_caption_keeps_the_source_the_caveat_and_the_neighbours():
    run = run_on("AG News")
    run.manifest.config["resources"]["neighbours"] = "counter-fitted"
    [caption] = (line for line in latex(report_of(run)).splitlines() if "Li et al." in line)
    for part in ("EMNLP 2021", "not the levels", "portable with counter-fitted vectors"):
        assert part in caption


def test_an_attack_that_reads_no_neighbours_needs_none():
    [grid] = published(run_on("AG News", title="BERT-Attack", edits="bert-attack", words="WordNet"))
    assert grid.rows[0][-1] == "39.4"


@pytest.mark.parametrize(("variant", "figure"), [("pgd", "33.5"), ("freelb", "24.0")])
def test_each_stabilizer_has_its_own_row(variant, figure):
    [grid] = published(run_on("IMDB", kind="stabilizer", variant=variant))
    assert grid.rows[0][-1] == figure


def test_every_published_row_is_complete():
    for table in published_tables():
        assert "baseline" in table.rows
        assert {len(row) for row in table.rows.values()} == {len(table.columns)}
