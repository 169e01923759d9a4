"""Files as people save them give the clean file's examples, or a message with the cause."""

import csv
import io
import random
import subprocess
import sys

import openpyxl
import pytest

from support.loading import LONG, load, pairs_of, written
from support.reviews import reviews
from textsiege.bench.data.rows import MAX_CHARACTERS
from textsiege.core.errors import UsageError

PIECES = [
    "NA", "null", "007", "naïve", "“so”", "£5", '"', 'a "b"', ",", ";", "|", "\n", "=1+1", "[MASK]",
    "<SPLIT>", "label", "1.0", "\\",
]  # fmt: skip
WIDE_PIECES = ["🙂", "好电影", "שלום", "e\u0301", "\u2028"]
LABELS = [
    (0, 1),
    ("0.0", "1.0"),
    ("0,0", "1,0"),
    ("FALSE", "True"),
    (1, 2),
    ("NO", "yes"),
    (" no", "Yes "),
]


def save_sheet(path, rows, **other_sheets):
    book = openpyxl.Workbook()
    for name, own in ({"Sheet": rows} | other_sheets).items():
        sheet = book[name] if name in book else book.create_sheet(name)
        for number, cells in enumerate(own, 1):
            for column, value in enumerate(cells, 1):
                cell = sheet.cell(number, column, value)
                if isinstance(value, str):
                    cell.data_type = "s"
    book.save(path)
    return path


@pytest.mark.parametrize("seed", range(300))
def test_any_mixture_of_forms_gives_the_clean_examples(seed, tmp_path):
    rng = random.Random(seed)

    def maybe():
        return rng.random() < 0.35

    encoding = rng.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252", "xlsx"])
    pieces = PIECES + WIDE_PIECES * (encoding != "cp1252")
    clean = [(" ".join([text, *rng.sample(pieces, 2)]), label) for text, label in reviews(8, seed)]
    clean += [(rng.choice(PIECES[:3]), rng.randrange(2))]
    rng.shuffle(clean)
    labels = rng.choice(LABELS)
    header = rng.choice([["text", "label"], [" Text ", "LABEL"], ["Review text", "Class"], None])
    rows = [header] * bool(header) + [[text, labels[label]] for text, label in clean]
    if maybe():
        rows = [row[::-1] for row in rows]
    if maybe():
        names = [rng.choice(["", "Unnamed: 0", "ID"])] * bool(header)
        rows = [[index, *row] for index, row in zip([*names, *range(9)], rows, strict=True)]
    if maybe():
        rows = [[*row, "", ""] for row in rows]
    width = len(rows[0])
    for _ in range(rng.randrange(3)):
        rows.insert(rng.randrange(len(rows) + 1), [""] * rng.choice([0, width]))
    if maybe():
        rows[:0] = [["Reviews; exported in May, by hand", *[""] * rng.choice([0, width - 1])], []]
    if encoding == "xlsx":
        path = save_sheet(tmp_path / "data.xlsx", rows)
    else:
        file, path = io.StringIO(), tmp_path / "data.csv"
        quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
        csv.writer(
            file, delimiter=rng.choice(",;\t|"), quoting=quoting, lineterminator="\n"
        ).writerows(rows)
        path.write_text(file.getvalue(), encoding, newline=rng.choice(["\n", "\r\n", "\r"]))
    assert pairs_of(load(test=path).test) == clean


def told(path, **keys):
    warnings = []
    return load(test=path, warn=warnings.append, **keys), " ".join(warnings)


def test_rows_that_are_left_out_are_counted_and_named(tmp_path):
    lines = f"text,label\n{LONG},1\n ,0\nunlabelled,\ntext,label\nshort,0\n\nTotal: 4 rows\n"
    found, warnings = told(written(tmp_path, lines))
    assert pairs_of(found.test) == [(LONG, 1), ("short", 0)]
    for part in ('no "text" (row 3, 8)', 'no "label" (row 4)', "row 5 repeats the header"):
        assert part in warnings
    assert found.caveats[0].startswith("3 test rows lacked")
    assert found.caveats[1].endswith("never attacked: 1 of 2.")


def test_a_stray_quotation_mark_that_swallows_rows_draws_a_warning(tmp_path):
    lines = f'text,label\n"{LONG},1\na screen of 12",0\n"two\nlines, 1",1\n'
    assert "row 2 seems to hold other rows" in told(written(tmp_path, lines))[1]
    assert not told(written(tmp_path, f'text,label\n"{LONG}\nsix, 1",1\n{LONG},0\n'))[1]


def test_a_guessed_encoding_is_said_and_can_be_overruled(tmp_path):
    (path := tmp_path / "data.csv").write_text(f"text,label\n{LONG} кино,0\n", "cp1251")
    assert "data.encoding" in told(path)[1]
    assert pairs_of(load(test=path, encoding="cp1251").test) == [(f"{LONG} кино", 0)]
    with pytest.raises(UsageError, match="not utf-8 text"):
        load(test=path, encoding="utf-8")
    path.write_text(f"text,label\n{LONG},0\n", "utf-16-le")
    with pytest.raises(UsageError, match=r"data\.encoding"):
        load(test=path)


def test_several_texts_without_a_header_need_their_columns_named(tmp_path):
    path = written(tmp_path, "".join(f"{n % 2},{LONG} {n},{n} {LONG}\n" for n in range(4)))
    with pytest.raises(UsageError, match=r"data\.columns"):
        load(test=path)
    assert pairs_of(load(test=path, columns=["label", "title", "text"]).test)[0] == (f"0 {LONG}", 0)


def test_a_label_that_is_a_column_s_name_is_no_header(tmp_path):
    labels = ["other", "comment", "other", "comment"]
    path = written(tmp_path, "".join(f"{LONG} {n},{label}\n" for n, label in enumerate(labels)))
    assert [each.label for each in load(["comment", "other"], test=path).test] == [1, 0, 1, 0]


def test_a_title_above_an_unquoted_tsv(tmp_path):
    lines = f'Reviews\n\nsentence\tlabel\n" {LONG}\t0\n{LONG} "\t1\n'
    found, warnings = told(written(tmp_path, lines, "data.tsv"))
    assert pairs_of(found.test) == [(f'" {LONG}', 0), (f'{LONG} "', 1)]
    assert "1 row above the table" in warnings


def test_an_unquoted_tsv_with_a_footer_keeps_its_rows_apart(tmp_path):
    rows = [(f'" {LONG}', 0), (LONG, 1), (f'{LONG} "', 1)]
    lines = "".join(f"{text}\t{label}\n" for text, label in [("sentence", "label"), *rows])
    assert pairs_of(load(test=written(tmp_path, f"{lines}3 rows\n", "data.tsv")).test) == rows


@pytest.mark.parametrize(
    "header",
    ["Question #,Sentence,Label,x", "text_1,text,label,text_2", "Review #,Review,label,_label"],
)
def test_a_column_with_a_similar_name_is_not_taken(header, tmp_path):
    path = written(tmp_path, f"{header}\n7,{LONG},1,8\n")
    assert pairs_of(load(test=path).test) == [(LONG, 1)]


def test_a_text_that_is_its_column_s_name_leaves_the_header_a_header(tmp_path):
    path = written(tmp_path, f"message,label\nmessage,0\n{LONG},1\n")
    assert pairs_of(load(test=path).test) == [("message", 0), (LONG, 1)]


def test_a_label_column_that_fills_late_is_not_passed_over(tmp_path):
    lines = f"text,label,category\n{f'{LONG},,1{chr(10)}' * 1_000}{LONG},0,1\n"
    with pytest.raises(UsageError, match=r"data\.label=COLUMN"):
        load(test=written(tmp_path, lines))


def test_the_sheet_is_found_or_asked_for(tmp_path):
    table = [["text", "label"], [LONG, 1, None, "a note"], [7, False]]
    path = save_sheet(tmp_path / "data.xlsx", [["About these data"]], dev=table)
    assert pairs_of(load(test=path).test) == [(LONG, 1), ("7", 0)]
    save_sheet(path, table[:2], dev=table)
    with pytest.raises(UsageError, match=r"data\.sheet"):
        load(test=path)
    assert len(load(test=path, sheet="DEV").test) == 2


def test_half_a_character_in_json_is_replaced(tmp_path):
    path = written(tmp_path, f'{{"text": "{LONG} \\ud83d", "label": 0}}', "data.jsonl")
    assert pairs_of(load(test=path).test) == [(f"{LONG} \ufffd", 0)]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", f"text,label\n{LONG}\nsix,1\n", "row 2 has 1 field"),
        ("a.csv", f"text,label,\n{LONG}, six,1,\n", "row 2 has 4 fields"),
        ("a.csv", f"text,Text,label\n{LONG},{LONG},1\n", "data.text=COLUMN"),
        ("a.csv", f"text,label\n{LONG},0.5\n{LONG},1\n", 'row 2 has the fractional label "0.5"'),
        ("a.csv", f"text,label\n{'a ' * MAX_CHARACTERS},0\n", "row 2 .* limit is 1,000,000"),
        ("a.csv", f"text,label\n{LONG},\n,1\n", "no row of .* has all of text, label"),
        ("a.csv", f"text,label\n{LONG},\n", 'column "label" of .* is empty'),
        ("a.csv", f"text,label\n{LONG},0\n{LONG},1\n{LONG},#N/A\n", "row 4 .* a missing one"),
        ("a.csv", f"id,text,label,stars\n{LONG},0,1\n2,{LONG},1,5\n", "row 2 has 3 fields"),
        ("a.xlsx", "text,label\n", "not an .xlsx file"),
        ("a.parquet", "text,label\n", "not a Parquet file"),
        ("a.json", "[" * 100_000, "row 1"),
    ],
    ids=lambda value: value[:30],
)
def test_an_ambiguous_or_broken_file_is_refused(name, content, message, tmp_path):
    with pytest.raises(UsageError, match=message):
        load(test=written(tmp_path, content, name))


def labelled(tmp_path, name, labels):
    rows = "".join(f"{name} {LONG} {n},{label}\n" for n, label in enumerate(labels))
    return written(tmp_path, f"text,label\n{rows}", f"{name}.csv")


@pytest.mark.parametrize("listed", [None, ["a", "b", "c"]])
def test_a_test_label_that_training_lacks_is_refused(listed, tmp_path):
    files = {"train": labelled(tmp_path, "train", "abab"), "test": labelled(tmp_path, "test", "ac")}
    with pytest.raises(UsageError, match='the label "c"'):
        load(None, trains=True, labels=listed, **files)


@pytest.mark.parametrize("train", [(1, 2), (False, True)])
def test_trained_classes_keep_their_natural_order_beside_a_checkpoint(train, tmp_path):
    path = labelled(tmp_path, "both", train[::-1] * 2)
    found = load(trains=True, train=path, test=path)
    assert [each.label for each in found.test] == [1, 0, 1, 0]
    assert found.classes.columns_of(["no", "yes"], "the model") is None


def test_a_misspelt_training_label_draws_a_warning(tmp_path):
    path = labelled(tmp_path, "both", ["no", "yes", "no", "yes", "yse"])
    assert 'row 6 is the only one with the label "yse"' in told(path, trains=True, train=path)[1]


def test_listed_boolean_names_keep_their_order(tmp_path):
    found = load(test=labelled(tmp_path, "test", "01"), labels=["true", "false"])
    assert [each.label for each in found.test] == [0, 1]


@pytest.mark.parametrize("outputs", [["true", "fake"], ["yes", "no"]])
def test_booleans_are_not_matched_to_their_opposites(outputs, tmp_path):
    path = labelled(tmp_path, "test", [False, True])
    with pytest.raises(UsageError, match="false and true would be read as"):
        load(outputs, test=path).classes.columns_of(outputs, "the model")
    found = load(outputs, test=path, labels=[True, False])
    assert found.classes.columns_of(outputs, "the model") is None
    assert [each.label for each in found.test] == [1, 0]


def test_numbers_that_may_count_from_one_draw_a_warning(tmp_path):
    found, warnings = told(labelled(tmp_path, "test", "12"), checkpoint=["a", "b", "c"])
    assert ([each.label for each in found.test], "count from 0" in warnings) == ([1, 2], True)


MEASURE = """
import resource, sys
from textsiege.bench.config.schema import DataConfig
from textsiege.bench.data.dataset import load_dataset
from textsiege.bench.keys import rows_key, REVISIONS
before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
found = load_dataset(DataConfig(test=sys.argv[1]), False, ["no", "yes"], print)
rows_key(sorted(found.test))
after = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
print(len(found.test), len(found.sample), after - before)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="ru_maxrss is in kilobytes on Linux")
@pytest.mark.long
def test_a_million_rows_load_within_a_gigabyte(tmp_path):
    texts = reviews(1_000)
    with (tmp_path / "large.csv").open("w", encoding="utf-8") as file:
        file.write("id,text,label,source\n0,🙂 makes Python hold wide characters,1,\n")
        for n in range(1, 1_000_000):
            file.write(f'{n},"{texts[n % 1_000][0]} {n}",{texts[n % 1_000][1]},somewhere\n')
    # The shell starts a process whose peak is not this one's.
    command = ["sh", "-c", '"$@"; exit', "sh", sys.executable, "-c", MEASURE, file.name]
    rows, sampled, kilobytes = map(int, subprocess.check_output(command).split())
    assert (rows, sampled) == (1_000_000, 1_000)
    assert 50_000 < kilobytes < 1_000_000
