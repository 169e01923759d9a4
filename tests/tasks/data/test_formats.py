"""Files as people save them give the clean file's examples, or an error with the cause."""

import csv
import gzip
import io
import json
import random
import subprocess
import sys

import openpyxl
import pandas as pd
import pytest

from support.errors import refused
from support.loading import (
    CLEAN,
    EXPECTED,
    LONG,
    NUMBERS,
    OUTPUTS,
    STRAY,
    TABLE,
    as_outputs,
    configured,
    lines,
    load,
    options_in,
    pairs_of,
    refusal,
    with_warnings,
    written,
)
from support.reviews import reviews
from textsiege.tasks.data.table import MAX_CHARACTERS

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
ROWS = [
    ('"Quoted", she said; then left | twice', 1),
    ("null", 0),
    ("naïve café scenes\u2028drag on and on", 0),
    ("007", 1),
]
FRAME = pd.DataFrame(ROWS, columns=["text", "label"])
FILES = {
    "plain.csv": FRAME.to_csv(index=False).encode(),
    "indexed.csv": FRAME.to_csv().encode(),
    "excel.CSV": FRAME.rename(columns=str.title)
    .to_csv(index=False, sep=";", lineterminator="\r\n")
    .encode("utf-8-sig")
    + b";\r\n\r\n",
    "floats.csv": FRAME.astype({"label": float}).to_csv(index=False).encode(),
    "quoted.tsv": FRAME.to_csv(index=False, sep="\t").encode(),
    "glue.tsv": "".join(f"{a}\t{b}\n" for a, b in [("sentence", "label"), *ROWS]).encode(),
    "lines.jsonl": FRAME.to_json(orient="records", lines=True, force_ascii=False).encode(),
    "array.json": FRAME.to_json(orient="records").encode(),
    "table.parquet": FRAME.to_parquet(),
}
OBJECTS = lines('{{"text": "{text}", "label": "{label}"}}')
READ = {
    "fasttext.txt": lines("__label__{label} {text}"),
    "fasttext.valid": lines("__label__{number} {text}"),
    "label-last.txt": lines("{text} __label__{label}"),
    "numbers.txt": lines("{number} {text}"),
    "names.txt": lines("{label}  {text}"),
    "headed.txt": "text label\n" + lines("{text} {label}"),
    "doccano.jsonl": lines('{{"id": 1, "text": "{text}", "label": ["{label}"]}}'),
    "lists.csv": "text,label\n" + lines("{text},['{label}']"),
    "accepted.jsonl": lines('{{"text": "{text}", "label": "{label}", "answer": "accept"}}'),
    "fenced.jsonl": f"```jsonl\n// exported\n# in May\n{OBJECTS}```\n",
    "commas.jsonl": OBJECTS.replace("}", ",},"),
    "commas.json": "// exported\n[\n" + OBJECTS.replace("}", "},") + "]",
    "period.csv": TABLE.replace(",up", ",Up.", 1),
    "wide-letters.csv": TABLE.replace(",up", ",\uff55\uff50", 1),
    "wide-digit.csv": NUMBERS.replace(",1", ",\uff11", 1),
    "savetxt.csv": "text,label\n" + lines("{text},{number}.000000e+00"),
    "total.csv": NUMBERS + "Total,4\n",
    "padded.csv": "label,text,,\n" + lines("{label},{text},,"),
    "note.csv": "text,label,\n" + lines("{text},{label},").replace(",\n", ",a note\n", 1),
}
REMEDIED = {
    "dash.csv": (TABLE + f"{STRAY},-\n{STRAY} too,-\n", "ignore_labels"),
    "minus-one.csv": (NUMBERS + f"{STRAY},-1\n", "ignore_labels"),
    "minus-hundred.csv": (NUMBERS + f"{STRAY},-100\n", "ignore_labels"),
    "marks.csv": (NUMBERS + f"{STRAY},NaN\n{STRAY} too,#N/A\n", "ignore_labels"),
    "shares.csv": ("text;label\n" + lines("{text};0,{number}7").replace("0,1", "0,8"), "threshold"),
    "stars.csv": (NUMBERS.replace(",1", ",4.5").replace(",0", ",1.5"), "threshold"),
    "quotes.csv": (lines("{label};'{text}'"), "quote"),
    "spaced-quotes.csv": (lines("'{label}', '{text}'"), "quote"),
    "quoted.txt": (lines('{number} "{text}"'), "separator"),
}


def both_uses(path):
    return [{"test": path}, {"train": path, "validation": path, "test": path}]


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


@pytest.mark.parametrize("zipped", [False, True])
@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_same_examples(name, zipped, tmp_path):
    path = tmp_path / (name + ".gz" * zipped)
    path.write_bytes(gzip.compress(FILES[name]) if zipped else FILES[name])
    assert pairs_of(load(test=path).test) == ROWS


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


@pytest.mark.parametrize("name", READ)
def test_an_unambiguous_form_gives_the_clean_examples(name, tmp_path):
    for data in both_uses(written(tmp_path, READ[name], name)):
        assert as_outputs(configured(data)) == EXPECTED


@pytest.mark.parametrize("name", REMEDIED)
def test_the_remedy_of_a_refusal_gives_the_clean_examples(name, tmp_path):
    content, key = REMEDIED[name]
    path = written(tmp_path, content, name)
    for data in both_uses(path):
        fix, *_ = options_in(refusal(data))
        assert key in fix
        assert as_outputs(configured(data, [fix])) == EXPECTED


@pytest.mark.parametrize("name", ["dash.csv", "minus-one.csv", "shares.csv", "quotes.csv"])
def test_the_remedy_works_for_a_further_test_set(name, tmp_path):
    content, _ = REMEDIED[name]
    data = {"test": written(tmp_path, TABLE if "up" in content else NUMBERS, "clean.csv")}
    test_sets = [{"name": "more", "test": str(written(tmp_path, content, name))}]
    fix, *_ = options_in(refusal(data, test_sets=test_sets))
    assert fix.startswith("test_sets.0.")
    assert pairs_of(configured(data, [fix], test_sets=test_sets).test_sets["more"]) == EXPECTED


@pytest.mark.parametrize("name", ["dash.csv", "minus-one.csv", "shares.csv"])
def test_the_remedy_works_beside_listed_labels(name, tmp_path):
    data = {"test": written(tmp_path, REMEDIED[name][0], name), "labels": list(OUTPUTS)}
    assert as_outputs(configured(data, options_in(refusal(data)))) == EXPECTED


def test_rows_that_are_left_out_are_counted_and_named(tmp_path):
    lines = f"text,label\n{LONG},1\n ,0\nunlabelled,\ntext,label\nshort,0\n\nTotal: 4 rows\n"
    found, warnings = with_warnings(written(tmp_path, lines))
    assert pairs_of(found.test) == [(LONG, 1), ("short", 0)]
    for part in ('no "text" (row 3, 8)', 'no "label" (row 4)', "row 5 repeats the header"):
        assert part in warnings
    assert found.caveats[0].startswith("3 test rows lacked")
    assert found.caveats[1].endswith("never attacked: 1 of 2.")


def test_a_guessed_encoding_is_said_and_can_be_overruled(tmp_path):
    (path := tmp_path / "data.csv").write_text(f"text,label\n{LONG} кино,0\n", "cp1251")
    assert "data.encoding" in with_warnings(path)[1]
    assert pairs_of(load(test=path, encoding="cp1251").test) == [(f"{LONG} кино", 0)]
    with refused("wrong-encoding", "utf-8"):
        load(test=path, encoding="utf-8")
    path.write_text(f"text,label\n{LONG},0\n", "utf-16-le")
    with refused("wrong-encoding", "data.encoding"):
        load(test=path)


def test_several_texts_without_a_header_need_their_columns_named(tmp_path):
    path = written(tmp_path, "".join(f"{n % 2},{LONG} {n},{n} {LONG}\n" for n in range(4)))
    with refused("no-header", "data.columns"):
        load(test=path)
    assert pairs_of(load(test=path, columns=["label", "title", "text"]).test)[0] == (f"0 {LONG}", 0)


def test_a_label_that_is_a_column_s_name_is_no_header(tmp_path):
    labels = ["other", "comment", "other", "comment"]
    path = written(tmp_path, "".join(f"{LONG} {n},{label}\n" for n, label in enumerate(labels)))
    assert [each.label for each in load(["comment", "other"], test=path).test] == [1, 0, 1, 0]


def test_a_title_above_an_unquoted_tsv(tmp_path):
    lines = f'Reviews\n\nsentence\tlabel\n" {LONG}\t0\n{LONG} "\t1\n'
    found, warnings = with_warnings(written(tmp_path, lines, "data.tsv"))
    assert pairs_of(found.test) == [(f'" {LONG}', 0), (f'{LONG} "', 1)]
    assert "1 row above the table" in warnings


def test_an_unquoted_tsv_with_a_footer_keeps_its_rows_apart(tmp_path):
    rows = [(f'" {LONG}', 0), (LONG, 1), (f'{LONG} "', 1)]
    lines = "".join(f"{text}\t{label}\n" for text, label in [("sentence", "label"), *rows])
    assert pairs_of(load(test=written(tmp_path, f"{lines}3 rows\n", "data.tsv")).test) == rows


STRAY_QUOTES = ['"{}', '{}"', '" {}', '"So" {}', '{} 12" wide', '""{}', '"{}""']


@pytest.mark.parametrize("seed", range(60))
def test_stray_quotes_in_a_tsv_change_no_other_row(seed, tmp_path):
    rng = random.Random(seed)
    pieces = ['"', 'a "b"', ",", ";", "\n", "'"]
    texts = [f"{text} {rng.choice(pieces)} end" for text, _ in reviews(12, seed)]
    order = rng.choice([1, -1])
    quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    file = io.StringIO()
    writer = csv.writer(file, delimiter="\t", lineterminator="\n", quoting=quoting)
    writer.writerows([("text", "label")[::order]] * (seed % 3 > 0))
    expected = []
    for number, text in enumerate(texts):
        writer.writerow((text, number % 2)[::order])
        expected.append((text, number % 2))
        if rng.random() < 0.3:
            expected.append((rng.choice(STRAY_QUOTES).format(f"{LONG} {number}"), 0))
            file.write("\t".join(map(str, expected[-1][::order])) + "\n")
    assert pairs_of(load(test=written(tmp_path, file.getvalue(), "data.tsv")).test) == expected


def test_the_quote_key_settles_what_a_tsv_s_marks_are(tmp_path):
    path = written(tmp_path, f'text\tlabel\n"{LONG}"\t0\n"a\t1\nb"\t1\n', "data.tsv")
    texts = {
        quote: [each.text for each in load(test=path, quote=quote).test]
        for quote in (None, "none", '"')
    }
    assert texts == {
        None: [LONG, '"a', 'b"'],
        "none": [f'"{LONG}"', '"a', 'b"'],
        '"': [LONG, "a\t1\nb"],
    }


def test_a_csv_text_that_may_have_swallowed_rows_needs_the_quote_key(tmp_path):
    data = {"test": written(tmp_path, f'text,label\n"{LONG},1\na screen of 12",0\n{LONG},1\n')}
    assert (error := refusal(data)).code == "swallowed-rows"
    assert [len(configured(data, [option]).test) for option in options_in(error)] == [3, 2]
    assert not with_warnings(written(tmp_path, f'text,label\n"{LONG}\nsix, 1",1\n{LONG},0\n'))[1]


def test_a_bare_apostrophe_changes_no_other_row(tmp_path):
    content = f"text;label\n'{LONG}\nsix''s';0\n'it isn't; so';1\n'tis so;1\n"
    with refused("unbalanced-quotes", "row 5"):
        load(test=written(tmp_path, content), quote="'")
    found = load(test=written(tmp_path, content.replace("'tis", " tis")), quote="'")
    assert pairs_of(found.test) == [(f"{LONG}\nsix's", 0), ("it isn't; so", 1), (" tis so", 1)]


def test_a_long_text_is_read_and_the_caller_s_csv_limit_stays(tmp_path):
    limit = csv.field_size_limit()
    [example] = load(test=written(tmp_path, f"text,label\n{'ab ' * 50_000},0\n")).test
    assert (len(example.text), csv.field_size_limit()) == (150_000, limit)


@pytest.mark.parametrize("apostrophe", ["''", "\\'", "'"])
def test_apostrophes_inside_single_quotes(apostrophe, tmp_path):
    content = lines("{label};'{text}'") + f"down;'it isn{apostrophe}t bad; it is worse'\n"
    dataset = configured({"test": written(tmp_path, content), "quote": "'"})
    assert as_outputs(dataset) == [*EXPECTED, ("it isn't bad; it is worse", 0)]


def test_single_quotes_can_be_part_of_the_texts(tmp_path):
    data = {"test": written(tmp_path, lines("{label};'{text}'"))}
    _, fix = options_in(refusal(data))
    assert configured(data, [fix]).test[0].text == f"'{CLEAN[0][0]}'"


def test_single_quotes_round_only_some_texts(tmp_path):
    data = {"test": written(tmp_path, f"{TABLE}'slow, then good',up\n")}
    dataset = configured(data, options_in(refusal(data)))
    assert as_outputs(dataset) == [*EXPECTED, ("slow, then good", 1)]


@pytest.mark.parametrize("quote", ["''", ",", "q"])
def test_a_quote_that_is_no_mark_is_refused(quote, tmp_path):
    assert refusal({"test": written(tmp_path, TABLE), "quote": quote}).code == "bad-quote"


def test_first_words_that_may_be_no_labels_need_the_separator(tmp_path):
    assert refusal({"test": written(tmp_path, lines("{text}"), "a.txt")}).code == "no-separator"
    data = {"test": written(tmp_path, lines("{label} {text}", CLEAN[:2]), "a.txt")}
    assert as_outputs(configured(data, options_in(refusal(data)))) == EXPECTED[:2]


def test_a_table_whose_texts_start_alike_stays_a_table(tmp_path):
    path = written(tmp_path, lines("{number} {text},{label}"), "a.txt")
    assert configured({"test": path}).test[0].text == f"1 {CLEAN[0][0]}"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", lines("__label__{label} __label__film {text}")),
        ("a.jsonl", lines('{{"text": "{text}", "label": ["{label}", "film"]}}')),
    ],
)
def test_several_labels_are_refused(name, content, tmp_path):
    assert refusal({"test": written(tmp_path, content, name)}).code == "several-values"


@pytest.mark.parametrize("seed", range(30))
def test_punctuation_in_texts_survives_every_form(seed, tmp_path):
    rng = random.Random(seed)
    pieces = [",", ";", "|", "isn't", "'so'", '"', ",}", ", ]", "//", "#", "1", "```"]
    rows = [(" ".join([text, *rng.sample(pieces, 2), text]), label) for text, label in CLEAN]
    quoted = io.StringIO()
    csv.writer(quoted, delimiter=rng.choice(";,\t"), quotechar="'").writerows(
        [("text", "label"), *rows]
    )
    objects = (json.dumps({"text": text, "label": label})[:-1] + ",}" for text, label in rows)
    for name, content, keys in [
        ("fasttext.txt", lines("__label__{label} {text}", rows), {}),
        ("spaced.txt", lines("{number} {text}", rows), {}),
        ("quoted.csv", quoted.getvalue(), {"quote": "'"}),
        ("commas.jsonl", "\n".join(objects), {}),
    ]:
        dataset = configured({"test": written(tmp_path, content, name)} | keys)
        assert as_outputs(dataset) == [(text, OUTPUTS.index(label)) for text, label in rows]


def test_a_text_that_is_its_column_s_name_leaves_the_header_a_header(tmp_path):
    path = written(tmp_path, f"message,label\nmessage,0\n{LONG},1\n")
    assert pairs_of(load(test=path).test) == [("message", 0), (LONG, 1)]


def test_the_sheet_is_found_or_asked_for(tmp_path):
    table = [["text", "label"], [LONG, 1, None, "a note"], [7, False]]
    path = save_sheet(tmp_path / "data.xlsx", [["About these data"]], dev=table)
    assert pairs_of(load(test=path).test) == [(LONG, 1), ("7", 0)]
    save_sheet(path, table[:2], dev=table)
    with refused("several-sheets", "data.sheet"):
        load(test=path)
    assert len(load(test=path, sheet="DEV").test) == 2


def test_half_a_character_in_json_is_replaced(tmp_path):
    path = written(tmp_path, f'{{"text": "{LONG} \\ud83d", "label": 0}}', "data.jsonl")
    assert pairs_of(load(test=path).test) == [(f"{LONG} \ufffd", 0)]


@pytest.mark.parametrize(
    ("name", "content", "code", "named"),
    [
        ("a.csv", "", "no-rows", "a.csv"),
        ("a.csv", "text,label\n", "no-rows", "a.csv"),
        ("a.csv", f"text,label\n{LONG},\n,1\n", "no-rows", "text, label"),
        ("a.csv", f"text,label\n{LONG}\nsix,1\n", "ragged-row", "row 2"),
        ("a.csv", f"text,label\n{LONG}, six,1\n", "ragged-row", "row 2"),
        ("a.csv", f"text,label,\n{LONG}, six,1,\n", "ragged-row", "row 2"),
        ("a.csv", f"id,text,label,stars\n{LONG},0,1\n2,{LONG},1,5\n", "ragged-row", "row 2"),
        ("a.csv", f'text,label\n"{LONG},1\n', "unbalanced-quotes", "row 2"),
        ("a.csv", f"text,Text,label\n{LONG},{LONG},1\n", "ambiguous-column", "data.text"),
        ("a.csv", f"title,body,label\n{LONG},{LONG},1\n", "ambiguous-column", "data.text"),
        ("a.csv", f"text,score\n{LONG},1\n", "ambiguous-column", "data.label"),
        ("a.csv", f"text,label\n{LONG},\n", "empty-column", '"label"'),
        ("a.csv", f"text,label\n{LONG},-1\n", "unknown-label", "row 2"),
        ("a.csv", f"text,label\n{LONG},2\n", "unknown-label", "row 2"),
        ("a.csv", f"text,label\n{LONG},0.5\n{LONG},1\n", "fractional-label", "row 2"),
        ("a.csv", f"text,label\n{LONG},0\n{LONG},1\n{LONG},#N/A\n", "missing-label", "row 4"),
        ("a.csv", f"text,label\n{'a ' * MAX_CHARACTERS},0\n", "text-too-long", "row 2"),
        ("a.csv", "text,label\ntoo short,1\n", "empty-sample", "data.text"),
        ("a.xlsx", "text,label\n", "damaged-file", "a.xlsx"),
        ("a.parquet", "text,label\n", "damaged-file", "a.parquet"),
        ("a.json", "[" * 100_000, "bad-json", "row 1"),
    ],
    ids=lambda value: value[:30],
)
def test_an_ambiguous_or_broken_file_is_refused(name, content, code, named, tmp_path):
    with refused(code, named):
        load(test=written(tmp_path, content, name))


MEASURE = """
import resource, sys
from textsiege.tasks.classification.task import Classification
from textsiege.tasks.data.base import DataConfig, DataRequest
before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
found = Classification().data.load(DataRequest(DataConfig(test=sys.argv[1])))
found.keys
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
