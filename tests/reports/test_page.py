"""The leaderboard in Chromium, opened from a file."""

import re
import shutil
import tomllib

import pandas as pd
import pytest

from support.made_up_runs import change, made_up_run
from textsiege import bench
from textsiege.bench.cli import main
from textsiege.reports.report import write_report

MARKUP = '</script><img src=x onerror="window.ran=1"><!-- & "\x1b'
CHROMIUM = (
    shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
)
pytestmark = [
    pytest.mark.long,
    pytest.mark.skipif(not CHROMIUM, reason="needs Chromium on the PATH"),
]


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-quic"])


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    odd = made_up_run({"one": "USSF" * 30, "two": "UFEF" * 30}, name=MARKUP, wrong=100)
    for cell in odd.records:
        change(odd, cell, 1, text=f"🙂 {MARKUP} good film")
    change(odd, "0-one", 1, adversarial=f"🙂 {MARKUP} go od <b>film")
    runs = [
        odd,
        made_up_run({"one": "FFSS" * 30, "two": "F" * 120}, {"one": "F" * 120, "two": "F" * 120}),
    ]
    runs.append(made_up_run({"one": "SSSF" * 30, "two": "F" * 120}, name="weak", wrong=300))
    write_report(runs, folder := tmp_path_factory.mktemp("site"))
    return folder


@pytest.fixture
def visit(browser):
    faults, pages = [], []

    def opened(folder, width=1280):
        pages.append(
            page := browser.new_page(viewport={"width": width, "height": 800}, offline=True)
        )
        page.on("pageerror", faults.append)
        page.on("console", faults.append)  # where a breach of the page's security policy shows
        page.on("request", lambda r: r.url.startswith(("file:", "data:")) or faults.append(r.url))
        page.goto((folder / "index.html").as_uri())
        return page

    yield opened
    assert [page.evaluate("window.ran") for page in pages] == [None] * len(pages)
    assert faults == []


def names(page):
    return [name[:4] for name in page.locator(".ranking .name bdi").all_text_contents()]


@pytest.mark.plots
def test_columns_sort_both_ways_and_rows_without_a_figure_stay_last(site, visit):
    page = visit(site)
    assert names(page) == ["base", "weak", "</sc"]
    page.get_by_role("button", name="Rank").click()
    assert names(page) == ["weak", "base", "</sc"]
    page.get_by_role("button", name="Clean%").click()
    assert names(page) == ["</sc", "weak", "base"]
    assert page.locator("[aria-sort=descending]").inner_text() == "Clean%"
    assert all(page.locator("img").evaluate_all("all => all.map(each => each.naturalWidth)"))


def test_a_cell_opens_its_examples_with_markup_as_text(site, visit):
    page = visit(site)
    page.locator(".ranking tbody tr").last.locator(".open").nth(1).click()
    assert page.locator("#examples-title").text_content() == f"{MARKUP}: One Aua%"
    assert page.locator("#count").inner_text() == "Showing 50 of 120"
    page.get_by_label("Outcome").select_option("success")
    page.get_by_role("button", name="Show more").click()
    assert page.locator("#examples li").count() == 60
    text = page.locator("#examples li p").first
    without = """(p, tag) =>
        [...p.childNodes].filter(n => n.localName !== tag).map(n => n.textContent).join('')"""
    assert text.evaluate(without, "ins") == f"🙂 {MARKUP} good film"
    assert text.evaluate(without, "del") == f"🙂 {MARKUP} go od <b>film"
    assert text.locator("del").first.text_content().strip() == "good"
    assert page.locator("dialog img, dialog b").count() == 0


def test_the_worst_case_s_examples_agree_with_its_figure_for_each_seed(site, visit):
    page = visit(site)
    assert page.locator(".open").first.inner_text() == "75.0 ± 35.4"
    page.locator(".open").first.click()
    for seed, survived in (("0", 60), ("1", 120)):
        page.get_by_label("Seed").select_option(seed)
        assert (
            f"failed: survived ({survived})" in page.locator("#outcome option").all_text_contents()
        )


def test_a_keyboard_alone_opens_and_closes_the_examples_on_a_phone(site, visit):
    page = visit(site, width=360)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    for _ in range(30):
        if not page.locator(".open:focus").count():
            page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    assert page.locator("dialog").evaluate("d => d.open && d.scrollWidth <= 360")
    page.keyboard.press("Escape")
    assert page.locator(".open:focus").count() == 1


def test_a_hundred_thousand_records_stay_out_of_the_document(tmp_path, visit):
    letters = dict.fromkeys(("one", "two"), "SFSU" * 2500)
    write_report([made_up_run(letters, name=str(n)) for n in range(5)], tmp_path)
    page = visit(tmp_path)
    page.locator(".open").first.click()
    assert page.locator("#count").inner_text() == "Showing 50 of 10000"
    assert page.locator("*").count() < 1_000
    assert (tmp_path / "index.html").stat().st_size < 5_000_000


def test_a_flag_of_one_attack_stands_in_its_cell(visit, tmp_path):
    write_report([made_up_run({"one": "F" * 40, "two": "S" * 40}, wrong=10)], tmp_path)
    [cell] = visit(tmp_path).locator("td", has_text="near chance").all()
    assert cell.locator("button").inner_text() == "100.0"


def test_a_measure_at_the_floor_ranks_nothing_and_a_reader_can_choose_another(visit, tmp_path):
    runs = [made_up_run({"one": "S" * 100}, name=name) for name in ("weak", "firm")]
    for run, easy in zip(runs, (80, 40), strict=True):
        change(run, "0-one", *range(easy), edits=[(0, "a", "b")])
    write_report(runs, tmp_path)
    page = visit(tmp_path)
    ranks = page.locator(".ranking tbody td:first-child")
    assert (names(page), ranks.all_inner_texts()) == (["firm", "weak"], ["1", "2"])
    page.locator(".open").first.click()
    assert page.locator("#examples-title").inner_text() == "firm: One Aua% within 1 word"
    assert page.locator("#figure").inner_text() == "Seed 0: 60 of 100 examples survive (60.0%)."
    page.keyboard.press("Escape")
    page.get_by_label("Rank by").select_option("One Aua% (at the floor)")
    assert ranks.all_inner_texts() == ["none", "none"]
    assert page.get_by_text("so it ranks nothing").is_visible()


def test_back_closes_the_examples_and_stays_on_the_page(site, visit):
    page = visit(site)
    page.locator(".open").first.click()
    page.go_back()
    page.locator("dialog").wait_for(state="hidden")
    assert page.locator(".ranking").is_visible()


def test_a_board_has_a_title_and_a_link_that_outlasts_other_boards(site, visit, tmp_path):
    same = made_up_run({"one": "S" * 120, "two": "F" * 120})
    write_report([made_up_run({"three": "SF" * 99}), same], tmp_path)
    link = visit(site).get_by_label("Link to this board").get_attribute("href")
    assert (
        "films, bert: One, Two on 120 examples"
        in visit(tmp_path).locator(f"{link} h2").inner_text()
    )


def test_the_terms_are_explained_and_the_files_linked(site, visit):
    page = visit(site)
    assert {"Suc%", "#Query", "li2021"} <= set(page.locator("#terms dt").all_text_contents())
    linked = page.locator("a[href$='.csv']").all_inner_texts()
    assert sorted(linked) == sorted(path.name for path in site.glob("*.csv"))


def test_the_page_names_each_test_and_has_the_file_s_p(site, visit):
    rows = visit(site).locator(".differences tbody tr").all()
    shown = {
        tuple(row.locator("bdi").all_text_contents()): row.locator("td").all_text_contents()
        for row in rows
    }
    table = pd.read_csv(site / "differences.csv").query("on == 'worst-case'")
    assert len(table) == len(shown) > 0
    for row in table.itertuples():
        *_, p_holm, test, _ = shown[row.defender, row.against]
        assert float(p_holm) == pytest.approx(row.p_holm, abs=0.005)
        assert test == "Welch's"  # the seeds of "base" differ


def test_a_row_s_config_can_be_copied(site, visit):
    page = visit(site)
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.get_by_text("Reproduce a row").click()
    page.locator(".configs summary", has_text="weak").click()
    page.get_by_role("button", name="Copy the config").click()
    page.get_by_text("Copied.").wait_for()
    config = tomllib.loads(page.evaluate("navigator.clipboard.readText()"))
    assert config["defenders"] == [{"name": "weak", "kind": "pgd", "steps": 5}]


def test_a_phone_shows_that_a_table_scrolls_and_keeps_the_focus_in_view(site, visit):
    assert visit(site, width=1920).locator(".ranked > .hint").is_hidden()
    page = visit(site, width=390)
    page.locator(".ranked > .hint").wait_for()
    page.locator(".sort").first.focus()
    is_on_top = """() => {
        const focused = document.activeElement, box = focused.getBoundingClientRect();
        return [box.left + 2, box.right - 2].every(
            x => focused.contains(document.elementFromPoint(x, box.top + box.height / 2)));
    }"""
    for key in ["Tab"] * 14 + ["Shift+Tab"] * 14:
        page.keyboard.press(key)
        assert page.evaluate(is_on_top)


def test_an_invisible_character_is_marked(visit, tmp_path):
    run = made_up_run({"one": "SF" * 20})
    change(run, "0-one", 0, adversarial="-a fi\u200blm")
    write_report([run], tmp_path)
    page = visit(tmp_path)
    page.locator(".open").first.click()
    [mark] = page.locator("ins .unseen").all()
    assert mark.evaluate("mark => getComputedStyle(mark, '::before').content") == '"U+200B"'


def published(config, folder):
    """The page of a result file that carries one example."""
    bench.run(config | {"threat": {"min_similarity": -1}}, out=folder / "run")
    assert main(["export", str(folder / "run"), f"--out={folder}/results", "--examples=1"]) == 0
    assert main(["report", str(folder / "results"), f"--out={folder}/site"]) == 0
    return folder / "site"


def test_a_tagger_s_example_shows_its_entities_in_their_sentence(visit, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "one_name.py").write_text(
        "def tags(texts):\n"
        "    return [['B-PER' if w == 'Grace' else 'O' for w in t.split(' ')] for t in texts]\n"
    )
    (tmp_path / "test.conll").write_text("we O\nmet O\nGrace B-PER\nat O\nnoon O\n")
    config = {"data": {"test": "test.conll"}, "defenders": ["one_name:tags"]}
    config["attacks"] = [{"kind": "deepwordbug", "scope": "entity-typo"}]
    page = visit(published(config, tmp_path))
    page.locator(".open").first.click()
    [example] = page.locator("#examples li").all()
    assert re.search(r"we met \[PER G\w+\] at noon", example.inner_text())
    assert example.locator("del").inner_text().strip() == "Grace"


def test_a_linker_s_example_shows_its_entries_by_name(visit, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "known.csv").write_text("id,name\nD1,hypertension\nD2,hypotension\n")
    (tmp_path / "test.csv").write_text("mention,gold\nhypetension,D1\nhypotensive,D2\n")
    config = {"task": {"kind": "linking", "candidates": "known.csv"}, "data": {"test": "test.csv"}}
    page = visit(published(config | {"defenders": ["trigram"], "attacks": ["charmer"]}, tmp_path))
    page.locator(".open").first.click()
    [example] = page.locator("#examples li").all_inner_texts()
    assert "hypertension (D1)" in example and "hypotension (D2)" in example
    assert "Only a few of the texts are published" in page.locator("#figure").inner_text()


def test_with_no_texts_the_page_says_so_and_offers_no_dialog(visit, tmp_path):
    write_report([made_up_run({"one": "SF"})], tmp_path, texts=False)
    page = visit(tmp_path)
    assert page.locator(".open").count() == 0 and page.get_by_text("not published").is_visible()
