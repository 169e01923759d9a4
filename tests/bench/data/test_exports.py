"""The forms of public data sets and labelling tools, and the remedies for those refused."""

import csv
import io
import json
import random

import datasets
import pandas as pd
import pytest

from support.loading import pairs_of, written
from support.remedies import (
    CLEAN,
    EXPECTED,
    OUTPUTS,
    as_outputs,
    configured,
    lines,
    options_in,
    refusal,
)
from textsiege.bench.in_memory import data_file

TABLE = "text,label\n" + lines("{text},{label}")
NUMBERS = "text,label\n" + lines("{text},{number}")
OBJECTS = lines('{{"text": "{text}", "label": "{label}"}}')
STRAY = "the poster is mostly dark blue"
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


@pytest.mark.parametrize("name", READ)
def test_an_unambiguous_form_gives_the_clean_examples(name, tmp_path):
    for data in both_uses(written(tmp_path, READ[name], name)):
        assert as_outputs(configured(data)) == EXPECTED


@pytest.mark.parametrize("name", REMEDIED)
def test_the_remedy_of_a_refusal_gives_the_clean_examples(name, tmp_path):
    content, key = REMEDIED[name]
    path = written(tmp_path, content, name)
    for data in both_uses(path):
        remedy, *_ = options_in(refusal(data))
        assert key in remedy
        assert as_outputs(configured(data, [remedy])) == EXPECTED


@pytest.mark.parametrize("name", ["dash.csv", "minus-one.csv", "shares.csv", "quotes.csv"])
def test_the_remedy_works_for_a_further_test_set(name, tmp_path):
    content, _ = REMEDIED[name]
    data = {"test": written(tmp_path, TABLE if "up" in content else NUMBERS, "clean.csv")}
    test_sets = [{"name": "more", "test": str(written(tmp_path, content, name))}]
    remedy, *_ = options_in(refusal(data, test_sets=test_sets))
    assert remedy.startswith("test_sets.0.")
    assert pairs_of(configured(data, [remedy], test_sets=test_sets).test_sets["more"]) == EXPECTED


@pytest.mark.parametrize("name", ["dash.csv", "minus-one.csv", "shares.csv"])
def test_the_remedy_works_beside_listed_labels(name, tmp_path):
    data = {"test": written(tmp_path, REMEDIED[name][0], name), "labels": list(OUTPUTS)}
    assert as_outputs(configured(data, options_in(refusal(data)))) == EXPECTED


def test_ignored_rows_are_counted(tmp_path):
    warnings = []
    data = {"test": written(tmp_path, REMEDIED["dash.csv"][0]), "ignore_labels": "-"}
    dataset = configured(data, warn=warnings.append)
    assert dataset.caveats == ["2 test rows had an ignored label, and did not count."]
    assert 'left out 2 rows with the label "-"' in warnings[0]
    assert "List fewer" in refusal(data | {"ignore_labels": ["UP", "down", "-"]})


def test_minus_one_can_be_a_class(tmp_path):
    data = {"test": written(tmp_path, NUMBERS.replace(",0", ",-1"))}
    *_, listing = options_in(refusal(data))
    assert as_outputs(configured(data, [listing])) == EXPECTED


@pytest.mark.parametrize("labels", [("+", "-", "0"), ("NA", "born", "wed"), ("-100", "0", "100")])
def test_a_mark_of_no_label_is_a_class_where_it_can_be_one(labels, tmp_path):
    rows = [(text, labels[place % 3]) for place, (text, _) in enumerate(CLEAN)]
    path = written(tmp_path, "text,label\n" + lines("{text},{label}", rows))
    assert set(configured({"train": path, "test": path}).classes.names) == set(labels)


def test_minus_one_among_declared_classes_is_left_out(tmp_path):
    def saved(rows):
        texts, labels = zip(*rows, strict=True)
        split = datasets.Dataset.from_dict({"text": texts, "label": labels})
        return data_file(split.cast_column("label", datasets.ClassLabel(names=OUTPUTS)), tmp_path)

    dataset = configured({"test": saved([*EXPECTED, (STRAY, -1)])})
    assert (as_outputs(dataset), len(dataset.caveats)) == (EXPECTED, 1)
    assert "Use a labelled split" in refusal({"test": saved([(STRAY, -1)])})


def test_a_list_of_declared_classes_keeps_their_names(tmp_path):
    rows = [{"text": text, "labels": [1 - label]} for text, label in EXPECTED]
    feature = datasets.Sequence(datasets.ClassLabel(names=["up", "down"]))
    split = datasets.Dataset.from_list([*rows, {"text": STRAY, "labels": []}])
    path = data_file(split.cast_column("labels", feature), tmp_path)
    assert as_outputs(configured({"test": path})) == EXPECTED


@pytest.mark.parametrize("kind", ["float32", "float64"])
def test_a_label_at_the_threshold_is_class_one(kind, tmp_path):
    labels = pd.Series([0.7, 0.69999, 1, 0], dtype=kind)
    frame = pd.DataFrame({"text": [text for text, _ in CLEAN[:4]], "label": labels})
    frame.to_parquet(tmp_path / "shares.parquet")
    for path in (tmp_path / "shares.parquet", data_file(frame, tmp_path)):
        assert as_outputs(configured({"test": path, "label_threshold": 0.7})) == EXPECTED[:4]


def test_what_a_threshold_cannot_judge(tmp_path):
    def data(label):
        return {"test": written(tmp_path, f'{NUMBERS}{STRAY},"{label}"\n'), "label_threshold": 0.5}

    for label in ("nan", "1,250", "high"):
        assert as_outputs(configured(data(label), options_in(refusal(data(label))))) == EXPECTED
    assert "makes two classes" in refusal(data(1), outputs=("a", "b", "c"))
    warnings = []
    configured(data(-1), warn=warnings.append)
    assert as_outputs(configured(data(-1), options_in(warnings[0]))) == EXPECTED


def answered(tmp_path, rows):
    objects = (dict(zip(("text", "label", "answer"), row, strict=True)) for row in rows)
    return written(tmp_path, "\n".join(map(json.dumps, objects)), "answers.jsonl")


@pytest.mark.parametrize("proposed", OUTPUTS)
def test_answers_to_one_proposed_label_become_the_labels(proposed, tmp_path):
    rows = [(text, proposed, "accept" if label == proposed else "reject") for text, label in CLEAN]
    for data in both_uses(answered(tmp_path, [*rows, (STRAY, proposed, "ignore")])):
        assert '"answer"' in (message := refusal(data))
        assert as_outputs(configured(data, options_in(message))) == EXPECTED


def test_answers_to_several_labels_are_not_offered_as_labels(tmp_path):
    accepted = [(text, label, "accept") for text, label in CLEAN]
    data = {"test": answered(tmp_path, [*accepted, (STRAY, "up", "reject")])}
    assert "row 9" in (message := refusal(data)) and not options_in(message)
    assert len(configured(data | {"label": "label"}).test) == 9
    data = {"test": answered(tmp_path, [(STRAY, "up", "reject"), (STRAY, "up", "in Paris")])}
    assert len(configured(data).test) == 2


def test_a_second_column_of_sentences_draws_a_warning(tmp_path):
    form = "{text},was it {label} to your taste,Mon Apr 0{number} 22:19:45 PDT 2009,{label}"
    data = {"test": written(tmp_path, "text,asked,date,label\n" + lines(form))}
    warnings = []
    configured(data, warn=warnings.append)
    [warning] = warnings
    paired = configured(data, options_in(warning), warn=warnings.append)
    assert paired.test[0].text == (CLEAN[0][0], "was it up to your taste")
    assert warnings == [warning]


@pytest.mark.parametrize(
    ("header", "form", "spilled"),
    [
        ("label,text,,", "{label},{text},,", "up,slow at first, then, at last good"),
        ("label,text,Unnamed: 2", "{label},{text},", "up,slow at first,then good"),
        ("text,label,", "{text},{label},", "thumbs go, down,up"),
        ("label,text,by,", "{label},{text},me,", "up,slow at first, then good,me"),
        ("label,text,by", "{label},{text},", "up,slow at first, then good,"),
    ],
)
def test_a_text_that_spills_is_refused_with_its_row(header, form, spilled, tmp_path):
    assert "row 10" in refusal({"test": written(tmp_path, f"{header}\n{lines(form)}{spilled}\n")})


def test_both_remedies_for_a_spill_work(tmp_path):
    start = "label,text,\n" + lines("{label},{text},")
    quoted = configured({"test": written(tmp_path, f'{start}up,"slow, then good",\n')})
    assert quoted.test[-1].text == "slow, then good"
    named = start.replace("text,", "text,note", 1) + "up,slow,a note\n"
    assert configured({"test": written(tmp_path, named)}).test[-1].text == "slow"


@pytest.mark.parametrize("apostrophe", ["''", "\\'", "'"])
def test_apostrophes_inside_single_quotes(apostrophe, tmp_path):
    content = lines("{label};'{text}'") + f"down;'it isn{apostrophe}t bad; it is worse'\n"
    dataset = configured({"test": written(tmp_path, content), "quote": "'"})
    assert as_outputs(dataset) == [*EXPECTED, ("it isn't bad; it is worse", 0)]


def test_single_quotes_can_be_part_of_the_texts(tmp_path):
    data = {"test": written(tmp_path, lines("{label};'{text}'"))}
    _, remedy = options_in(refusal(data))
    assert configured(data, [remedy]).test[0].text == f"'{CLEAN[0][0]}'"


def test_single_quotes_round_only_some_texts(tmp_path):
    data = {"test": written(tmp_path, f"{TABLE}'slow, then good',up\n")}
    dataset = configured(data, options_in(refusal(data)))
    assert as_outputs(dataset) == [*EXPECTED, ("slow, then good", 1)]


@pytest.mark.parametrize("quote", ["''", ",", "q"])
def test_a_quote_that_is_no_mark_is_refused(quote, tmp_path):
    assert "one quotation mark" in refusal({"test": written(tmp_path, TABLE), "quote": quote})


def test_first_words_that_may_be_no_labels_need_the_separator(tmp_path):
    assert "no label is found" in refusal({"test": written(tmp_path, lines("{text}"), "a.txt")})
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
    assert "row 1 has several values" in refusal({"test": written(tmp_path, content, name)})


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
