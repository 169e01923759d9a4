"""Which columns, rows and labels of a table count."""

import json

import datasets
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
    written,
)
from textsiege.tasks.data.formats import data_file


def both_uses(path):
    return [{"test": path}, {"train": path, "validation": path, "test": path}]


@pytest.mark.parametrize(
    "header",
    ["Question #,Sentence,Label,x", "text_1,text,label,text_2", "Review #,Review,label,_label"],
)
def test_a_column_with_a_similar_name_is_not_taken(header, tmp_path):
    path = written(tmp_path, f"{header}\n7,{LONG},1,8\n")
    assert pairs_of(load(test=path).test) == [(LONG, 1)]


def test_a_label_column_that_fills_late_is_not_passed_over(tmp_path):
    lines = f"text,label,category\n{f'{LONG},,1{chr(10)}' * 1_000}{LONG},0,1\n"
    with refused("ambiguous-column", "data.label"):
        load(test=written(tmp_path, lines))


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
    error = refusal({"test": written(tmp_path, f"{header}\n{lines(form)}{spilled}\n")})
    assert error.code in ("overflowing-text", "ragged-row") and "row 10" in str(error)


def test_both_remedies_for_a_spill_work(tmp_path):
    start = "label,text,\n" + lines("{label},{text},")
    quoted = configured({"test": written(tmp_path, f'{start}up,"slow, then good",\n')})
    assert quoted.test[-1].text == "slow, then good"
    named = start.replace("text,", "text,note", 1) + "up,slow,a note\n"
    assert configured({"test": written(tmp_path, named)}).test[-1].text == "slow"


def test_ignored_rows_are_counted(tmp_path):
    warnings = []
    data = {"test": written(tmp_path, TABLE + f"{STRAY},-\n{STRAY} too,-\n"), "ignore_labels": "-"}
    dataset = configured(data, warn=warnings.append)
    assert dataset.caveats == ["2 test rows had an ignored label, and did not count."]
    assert 'left out 2 rows with the label "-"' in warnings[0]
    assert refusal(data | {"ignore_labels": ["UP", "down", "-"]}).code == "no-rows"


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
    assert "-1" in str(refusal({"test": saved([(STRAY, -1)])}))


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
    assert refusal(data(1), outputs=("a", "b", "c")).code == "threshold-needs-two-classes"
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
        assert (message := refusal(data)).code == "unconfirmed-label"
        assert as_outputs(configured(data, options_in(message))) == EXPECTED


def test_answers_to_several_labels_are_not_offered_as_labels(tmp_path):
    accepted = [(text, label, "accept") for text, label in CLEAN]
    data = {"test": answered(tmp_path, [*accepted, (STRAY, "up", "reject")])}
    assert "row 9" in str(message := refusal(data)) and not options_in(message)
    assert len(configured(data | {"label": "label"}).test) == 9
    data = {"test": answered(tmp_path, [(STRAY, "up", "reject"), (STRAY, "up", "in Paris")])}
    assert len(configured(data).test) == 2


def test_pairs_are_found_and_the_second_text_is_attacked(tmp_path):
    path = written(tmp_path, f"premise,hypothesis,label\nshort,{LONG},1\n{LONG},short,0\n")
    assert pairs_of(load(test=path).sample) == [(("short", LONG), 1)]
    assert pairs_of(load(test=path, attack_field="text").sample) == [((LONG, "short"), 0)]
