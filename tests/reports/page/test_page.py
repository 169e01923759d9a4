"""The leaderboard in Chromium, opened from a file."""

import shutil

import pytest

from support.made_up_runs import made_up_run
from textsiege.reports.report import write_report

MARKUP = '</script><img src=x onerror="window.ran=1"><!-- & "\x1b'
CHROMIUM = (
    shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
)
pytestmark = [
    pytest.mark.long,
    pytest.mark.plots,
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
    for cell in odd.records.values():
        cell["1"] |= {"text": f"🙂 {MARKUP} good film"}
    odd.records["0-one"]["1"]["adversarial"] = f"🙂 {MARKUP} go od <b>film"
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
    assert page.locator("#examples-title").text_content() == f"{MARKUP}: One"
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
    for seed, stood in (("0", 60), ("1", 120)):
        page.get_by_label("Seed").select_option(seed)
        assert f"failed: stood ({stood})" in page.locator("#outcome option").all_text_contents()


def test_a_keyboard_alone_opens_and_closes_the_examples_on_a_phone(site, visit):
    page = visit(site, width=360)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    for _ in range(20):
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
    [cell] = visit(tmp_path).locator("td", has_text="constant").all()
    assert cell.locator("button").inner_text() == "100.0"
