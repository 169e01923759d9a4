"""Tagged data in each form that users have it in."""

import json
import random
import re
import shlex

import datasets
import pandas as pd
import pytest

from support.errors import refused
from support.loading import load_config
from support.sentences import by_seqeval, random_sentences
from textsiege.bench.config.loading import config_from_tables
from textsiege.core.errors import UsageError
from textsiege.tasks.tagging.entities import as_answer

SENTENCES = [
    (["Ada", "Lovelace", "left", "for", "Oslo", ","], ["B-PER", "I-PER", "O", "O", "B-LOC", "O"]),
    (["#", "\xa0", "Paris", "Rome", '"'], ["O", "O", "B-LOC", "B-LOC", "O"]),
]
SPANS = [[("PER", 0, 2), ("LOC", 4, 5)], [("LOC", 2, 3), ("LOC", 3, 4)]]
EXPECTED = [
    (" ".join(words), [{"type": type, "spans": [[start, stop]]} for type, start, stop in spans])
    for (words, _), spans in zip(SENTENCES, SPANS, strict=True)
]
TAGS = ["O", "B-LOC", "I-PER", "B-PER"]


def columns(line="{word} {tag}", between="\n\n"):
    return between.join(
        "\n".join(
            line.format(word=word, tag=tag, lower=tag[0].lower() + tag[1:], n=n, id=TAGS.index(tag),
                        quoted='"' + word.replace('"', '""') + '"', m=n - 1, sentence=number,
                        once=f"Sentence: {number}" * (n == 1), inner="B-ORG" if n == 2 else "O")
            for n, (word, tag) in enumerate(zip(*sentence, strict=True), 1)
        )
        for number, sentence in enumerate(SENTENCES)
    )  # fmt: skip


def lines(row):
    return "\n".join(
        json.dumps(row(*each, spans)) for each, spans in zip(SENTENCES, SPANS, strict=True)
    )


def loaded(path, emits_tags=True, task=(), overrides=(), warn=print, **keys):
    tables = {
        "task": {"kind": "tagging", **dict(task)},
        "data": {"test": str(path), **keys},
        "defenders": [{"kind": "checkpoint", "path": "some/model"}],
        "attacks": [{"kind": "null"}],
    }
    return load_config(
        config_from_tables(tables, path.parent, overrides), warn, emits_tags=emits_tags
    )


def first_lines(dataset):
    return dataset.task.data.describe(dataset)[1:]


def read(*arguments, **keys):
    return [(example.text, example.label) for example in loaded(*arguments, **keys).test]


def saved(folder, content, name="a.jsonl"):
    text = content if isinstance(content, str) else "\n".join(map(json.dumps, content))
    (folder / name).write_text(text, "utf-8")
    return folder / name


def remedies(path, **keys):
    """The values of the --set options that its refusal offers, as a shell would split them."""
    with pytest.raises(UsageError) as refusal:
        read(path, **keys)
    options = re.findall(r"--set ('[^']+'|[^ ,]*[^ ,.])", str(refusal.value))
    return [shlex.split(option)[0] for option in options]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.conll", columns()),
        ("eng.testb", "-DOCSTART- -X- -X- O\n\n" + columns("{word} NN B-NP {tag}") + "\n\n"),
        ("a.tsv", "\ufeff" + columns("{word}\t{tag} ", "\n\t\n \n").replace("\n", "\r\n")),
        ("a.txt", "My test set\n\nWord\tTag\n" + columns("{word}\t{lower}")),
        ("a.conllu", "# id = 1\n" + columns("{n}\t{word}\t{tag}", "\n\n# id = 2\n")),
        ("a.csv", "token,label\n" + columns("{quoted},{tag}", "\n,\n")),
        ("a.csv", columns("{quoted};{tag}", "\n;\n")),
        ("a.csv", pd.DataFrame(SENTENCES, columns=["tokens", "tags"]).map(
            lambda cell: json.dumps(cell, separators=",:")).to_csv(index=False)),
        ("a.csv", "sentence_id, word, tag,\n" + columns("{sentence},{quoted}, {tag},", "\n")),
        ("a.conll", columns("{word} O O {tag}")),
        ("a.conll", columns("{word} NN\t{tag}")),
        ("a.conll", columns("{word}\t\t{tag}")),
        ("a.conll", columns("  {word}   {tag}")),
        ("a.bio", columns("{tag}\t{word}")),
        ("a.conllu", columns("{m}\t{word}\t{tag}")),
        ("a.conllu", columns("{sentence}-{n} {m} {word} {tag}")),
        ("a.iob2", "# sent_id = 0\n" + columns("{n}\t{word}\t{tag}\t-\t-", "\n\n# text = O\n")),
        ("a.tsv", "#\tsource\t[2020]\n" + columns("{n}\t{word}\t{tag}\tO")),
        ("a.tsv", "lemma\tner\tinner\tform\n" + columns("x{n}\t{tag}\t{inner}\t{word}")),
        ("a.csv", "sentence_id,words,labels\n" + columns("{sentence},{quoted},{tag}", "\n")),
        ("a.csv", "word,tag,sentence\n" + columns("{quoted},{tag},{sentence}", "\n")),
        ("a.csv", "Sentence #,Word,POS,Tag\n" + columns("{once},{quoted},X,{tag}", "\n")),
        ("a.tsv", "Sentence #\tWord\tPOS\tTag\n" + columns("{once}\t{word}\tX\t{tag}", "\n")),
        ("a.jsonl", lines(lambda words, tags, _: {"text": words, "label": tags})),
        ("a.csv", pd.DataFrame(SENTENCES, columns=["tokens", "ner_tags"]).to_csv(index=False)),
        ("a.jsonl", lines(lambda words, tags, _: {"Tokens": words, "tags": tags})),
        ("a.jsonl", lines(lambda words, _, spans: {"tokens": words, "entities": [
            {"type": type, "spans": [[start, stop]]} for type, start, stop in spans[::-1]]})),
        ("a.jsonl", lines(lambda words, _, spans: {"sentence": words, "ner": [
            {"type": type, "index": [*range(start, stop)]} for type, start, stop in spans]})),
        ("a.jsonl", lines(lambda words, _, spans: {"tokens": words, "ners": [
            [start, stop - 1, type] for type, start, stop in spans]})),
    ],
)  # fmt: skip
def test_each_form_gives_the_same_sentences(name, content, tmp_path):
    (tmp_path / name).write_bytes(content.encode())
    assert read(tmp_path / name) == EXPECTED


def test_numbers_are_named_by_the_features_or_the_config(tmp_path):
    rows = [{"tokens": words, "ner_tags": [*map(TAGS.index, tags)]} for words, tags in SENTENCES]
    named = datasets.Sequence(datasets.ClassLabel(names=TAGS))
    datasets.Dataset.from_list(rows).cast_column("ner_tags", named).to_parquet(
        tmp_path / "a.parquet"
    )
    (tmp_path / "a.conll").write_text(columns("{word} {id}"), "utf-8")
    assert read(tmp_path / "a.parquet") == read(tmp_path / "a.conll", labels=TAGS) == EXPECTED


@pytest.mark.parametrize(
    ("name", "content", "code", "named"),
    [
        ("a.conll", "Ada B-PER\n\nleft\n", "bad-row", 'line 3: "left"'),
        ("a.conll", "Ada PER\n", "bad-row", '"PER"'),
        ("a.conll", "Ada B-PER\nleft O\nOslo LOC\n", "bad-row", "line 3"),
        ("a.conll", "Ada B-PER\nleft 0\n", "bad-row", "line 2"),
        ("a.conll", "Ada B:PER\nleft O\n", "bad-row", '"B:PER"'),
        ("a.conll", "in O\nNew York B-LOC\n", "bad-row", "line 2"),
        ("a.conll", "Ada 1\n", "bad-row", "data.labels"),
        ("a.conll", "a O\n" * 5_001, "bad-row", "5,001"),
        ("a.conll", "Ada B-PER\nleft O\nOslo B\n", "untyped-tags", ""),
        ("a.conll", "a O\n", "no-entities", "data.label"),
        ("a.conll", "", "no-rows", "a.conll"),
        ("a.txt", "7|t|A title.\n7|a|Its abstract.\n7\t2\t7\ttitle\tWork\tW1\n", "pubtator", ""),
        ("a.jsonl", '{"tokens": ["a", "b"], "tags": ["DET", "NOUN"]}', "bad-row", '"DET"'),
        ("a.jsonl", '{"tokens": ["a"], "tags": null}', "bad-row", '"tags"'),
        ("a.jsonl", '\n{"tokens": ["a", "b"], "tags": ["O"]}', "bad-row", "line 2"),
        (
            "a.jsonl",
            '{"tokens": ["a"], "ner": [{"type": "A", "spans": [[0, 2]]}]}',
            "bad-row",
            "[0, 2]",
        ),
        ("a.jsonl", '{"tokens": ["a"], "tags": ["O"], "ner": ["B-A"]}', "ambiguous-column", "ner"),
        ("a.jsonl", '{"line": "a b", "label": 1}', "ambiguous-column", '"tokens"'),
    ],
    ids=lambda value: value[:30],
)
def test_an_ill_formed_file_is_refused(name, content, code, named, tmp_path):
    with refused(code, named):
        read(saved(tmp_path, content, name))


def test_tags_refuse_entities_that_they_cannot_hold(tmp_path):
    entities = [{"type": "A", "spans": [[0, 1], [3, 4]]}, {"type": "A", "spans": [[0, 2]]}]
    (path := tmp_path / "a.jsonl").write_text(
        json.dumps({"tokens": [*"abcde"], "entities": entities})
    )
    with refused("nested-entities", "line 1"):
        read(path)
    assert read(path, False) == read(path, task={"flatten": True}) == [("a b c d e", entities)]


def test_a_source_may_lack_its_training_split_but_not_have_a_broken_one(tmp_path):
    (tmp_path / "test.conll").write_text(columns(), "utf-8")
    assert read(tmp_path / "test.conll", source=str(tmp_path), test="test") == EXPECTED
    (tmp_path / "train.conll").write_text("Ada B-PER\nleft\nOslo B-LOC\n", "utf-8")
    with refused("bad-row", "train.conll, line 2"):
        read(tmp_path / "test.conll", source=str(tmp_path), test="test")


def test_two_training_files_may_tag_one_sentence_differently(tmp_path):
    first = saved(tmp_path, columns(), "a.conll")
    second = saved(tmp_path, columns().replace("LOC", "PER"), "b.conll")
    files = {"train": [str(first), str(second)], "validation": str(first)}
    dataset = loaded(first, overrides=['defenders=[{kind="baseline"}]'], **files)
    assert len(dataset.train) == 4 and "train" in dataset.keys


def test_a_training_split_without_entities_is_refused(tmp_path):
    train = saved(tmp_path, columns("{word} O"), "train.conll")
    with refused("no-entities", "train"):
        read(
            saved(tmp_path, columns(), "a.conll"),
            train=str(train),
            overrides=['defenders=[{kind="baseline"}]'],
        )


@pytest.mark.parametrize("name", ["a.jsonl", "a.parquet", "a.xlsx"])
def test_a_row_for_each_word_in_any_format(name, tmp_path):
    table = pd.DataFrame(
        (number, word.replace("\xa0", "x"), tag)
        for number, sentence in enumerate(SENTENCES)
        for word, tag in zip(*sentence, strict=True)
    ).set_axis(["sentence_id", "words", "labels"], axis=1)
    table.to_json(tmp_path / "a.jsonl", orient="records", lines=True)
    table.to_parquet(tmp_path / "a.parquet")
    table.to_excel(tmp_path / "a.xlsx", index=False)
    assert read(tmp_path / name) == [(text.replace("\xa0", "x"), own) for text, own in EXPECTED]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.tsv", columns("{n}\t{word}\t{tag}\t{inner}")),
        ("a.tsv", "TOKEN\tOUTER\tINNER\n" + columns("{word}\t{tag}\t{inner}")),
        ("a.conll", columns("s{sentence} {word} {tag}")),
        ("a.csv", columns("{sentence},{quoted},{tag}", "\n")),
        ("a.csv", "doc,word,tag\n" + columns("d{sentence},{quoted},{tag}", "\n")),
    ],
)
def test_doubtful_columns_are_refused_with_a_remedy_that_works(name, content, tmp_path):
    path = saved(tmp_path, content, name)
    assert read(path, overrides=remedies(path)) == EXPECTED


def test_a_test_set_s_remedy_names_its_own_key(tmp_path):
    path = saved(tmp_path, columns(), "a.conll")
    nested = saved(tmp_path, columns("{word} {tag} {inner}"), "b.conll")
    listed = [f"test_sets=[{{name='nested',test='{nested}'}}]"]
    dataset = loaded(path, overrides=listed + remedies(path, overrides=listed))
    assert dataset.test_sets["nested"] == dataset.test


def test_named_columns_are_read_in_any_order(tmp_path):
    rng = random.Random(0)
    for _ in range(20):
        order = rng.sample(["word", "tag", "inner", "n", "id"], 5)
        body = columns("\t".join(f"{{{name}}}" for name in order))
        path = saved(tmp_path, body, "a.tsv")
        text, label = order.index("word"), order.index("tag")
        assert read(path, text=text + 1, label=label + 1) == EXPECTED
        assert read(path, columns=order) == EXPECTED
        path = saved(tmp_path, "\t".join("ABCDE"[n] * 2 for n in range(5)) + f"\n{body}", "a.tsv")
        assert read(path, text="abcde"[text] * 2, label="abcde"[label] * 2) == EXPECTED


def test_a_first_word_is_no_header_for_being_called_so(tmp_path):
    path = saved(tmp_path, "Word ORG\nLabel ORG\nsued O\nthe O\nBank ORG\n", "a.conll")
    assert read(path) == [
        ("Word Label sued the Bank", by_seqeval(["B-ORG", "I-ORG", "O", "O", "B-ORG"]))
    ]


@pytest.mark.parametrize(
    ("tags", "in_iob2"),
    [
        ("B-A M-A E-A S-A O", "B-A I-A I-A B-A O"),
        ("B-A M-A E-A W-A O", "B-A I-A I-A B-A O"),
        ("A-B A-I A-B O C_B", "B-A I-A B-A O B-C"),
        ("PER PER LOC O person-actor", "B-PER I-PER B-LOC O B-person-actor"),
        ("B I B O B", "B I B O B"),
    ],
)
def test_other_schemes_give_seqeval_s_entities(tags, in_iob2, tmp_path):
    words = ["one", "two", "three", "four", "five"]
    expected = [(" ".join(words), by_seqeval(in_iob2.split()))]
    conll = "\n".join(map(" ".join, zip(words, tags.split(), strict=True)))
    assert read(saved(tmp_path, conll, "a.conll")) == expected
    assert read(saved(tmp_path, [{"tokens": words, "tags": tags.split()}])) == expected
    assert (
        read(saved(tmp_path, f"tokens,tags\n{' '.join(words)},{tags}\n" + "a b c,O O O", "a.csv"))[
            :1
        ]
        == expected
    )


@pytest.mark.parametrize("separator", [" ", "\t", ","])
def test_a_line_with_no_word_is_left_out_and_counted(separator, tmp_path):
    content = "we,O\nsaw,O\nOslo,B-LOC\n,B-LOC\nNew,I-LOC\n,I-LOC\nYork,I-LOC\n,B-PER\n"
    path = saved(
        tmp_path, content.replace(",", separator), "a.csv" if separator == "," else "a.bio"
    )
    warnings = []
    dataset = loaded(path, warn=warnings.append)
    assert first_lines(dataset) == ["First sentence: we saw [LOC Oslo] [LOC New York]"]
    assert "3 lines" in warnings[0] and "3 test rows" in dataset.caveats[0]


def test_a_first_sentence_without_entities_is_shown_with_one_that_has_some(tmp_path):
    assert first_lines(loaded(saved(tmp_path, f"Hello O\n\n{columns()}", "a.conll"))) == [
        "First sentence: Hello",
        "First with an entity: [PER Ada Lovelace] left for [LOC Oslo] ,",
    ]


FORMS_OF_OFFSETS = {
    "doccano": lambda text, own: {"id": 1, "text": text, "label": own},
    "spaCy": lambda text, own: {"text": text, "label": {"entities": own}},
    "doccano's objects": lambda text, own: {"text": text, "entities": [
        {"start_offset": start, "end_offset": end, "label": type} for start, end, type in own]},
    "Label Studio": lambda text, own: {"text": text} | ({"label": [
        {"start": start, "end": end, "labels": [type]} for start, end, type in own
    ]} if own else {}),
    "with tokens": lambda text, own: {"text": text, "tokens": text.split(), "entities": own},
}  # fmt: skip


@pytest.mark.parametrize("form", [*FORMS_OF_OFFSETS, "words", "words-inclusive"])
def test_offsets_in_any_unit_give_their_entities_back(form, tmp_path):
    rows, expected = [], []
    for count, entities in random_sentences(60):
        words = [f"w{n}" + "é" * (n % 3) for n in range(count)]
        expected.append((" ".join(words), as_answer(entities)))
        spans = [(*entity.spans[0], entity.type) for entity in entities]
        if form in FORMS_OF_OFFSETS:
            own = [
                [
                    len("".join(f"{word}  " for word in words[:start])),
                    len("  ".join(words[:stop])),
                    type,
                ]
                for start, stop, type in spans
            ]
            rows.append(FORMS_OF_OFFSETS[form]("  ".join(words), own))
        else:
            own = [[start, stop - (form != "words"), type] for start, stop, type in spans]
            rows.append({"tokens": words, "entities": own})
    assert read(saved(tmp_path, rows)) == expected
    pd.DataFrame(rows).to_csv(tmp_path / "a.csv", index=False)
    assert form == "spaCy" or read(tmp_path / "a.csv") == expected


def test_small_offsets_in_a_text_are_characters_and_cut_off_punctuation(tmp_path):
    path = saved(
        tmp_path, json.dumps([["(Bo) met us at the gate.", {"entities": [[1, 3, "PER"]]}]])
    )
    assert read(path) == [("( Bo ) met us at the gate.", [{"type": "PER", "spans": [[1, 2]]}])]


def test_offsets_that_fit_several_units_are_refused_with_each_reading(tmp_path):
    path = saved(tmp_path, [{"tokens": SENTENCES[0][0], "entities": [[0, 2, "PER"]]}])
    spans = [read(path, overrides=[each])[0][1][0]["spans"] for each in remedies(path)]
    assert spans == [[[0, 2]], [[0, 3]]]


def test_characters_that_cut_a_word_are_read_only_when_named(tmp_path):
    path = saved(tmp_path, [{"text": "we flew to Oslos main airport", "label": [[11, 15, "LOC"]]}])
    assert read(path, overrides=remedies(path)[:1]) == [
        ("we flew to Oslo s main airport", [{"type": "LOC", "spans": [[3, 4]]}])
    ]
    with refused("bad-row", "line 1"):
        read(path, offsets="words")
