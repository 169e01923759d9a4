"""Tagged data in each form that users have it in."""

import json

import datasets
import pandas as pd
import pytest

from textsiege.bench.config.loading import config_from_tables
from textsiege.bench.data.tagged import load_tagged
from textsiege.bench.errors import UsageError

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
                        quoted='"' + word.replace('"', '""') + '"')
            for n, (word, tag) in enumerate(zip(*sentence, strict=True), 1)
        )
        for sentence in SENTENCES
    )  # fmt: skip


def lines(row):
    return "\n".join(
        json.dumps(row(*each, spans)) for each, spans in zip(SENTENCES, SPANS, strict=True)
    )


def read(path, emits_tags=True, task=(), **keys):
    tables = {
        "task": {"kind": "tagging", **dict(task)},
        "data": {"test": str(path), **keys},
        "defenders": [{"kind": "checkpoint", "path": "some/model"}],
        "attacks": [{"kind": "null"}],
    }
    dataset = load_tagged(config_from_tables(tables, path.parent), emits_tags, print)
    return [(example.text, example.label) for example in dataset.test]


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
    ("name", "content", "message"),
    [
        ("a.conll", "Ada B-PER\n\nleft\n", 'line 3: "left" stands alone'),
        ("a.conll", "Ada PER\n", 'line 1: it ends in "PER"'),
        ("a.conll", "in O\nNew York B-LOC\n", "line 2: it has 3 columns"),
        ("a.conll", "Ada 1\n", "line 1: .* data.labels"),
        ("a.conll", "a O\n" * 5_001, "line 1: its sentence has 5,001 words"),
        ("a.conll", "a O\n", "has no entity"),
        ("a.conll", "", "has no sentence"),
        ("a.jsonl", '\n{"tokens": ["a", "b"], "tags": ["O"]}', "line 2: it has 2 words and 1 tags"),
        ("a.jsonl", '{"text": "a", "label": 1}', 'no "tokens"'),
        (
            "a.jsonl",
            '{"tokens": ["a"], "entities": [{"type": "A", "spans": [[0, 2]]}]}',
            "within its 1",
        ),
    ],
)
def test_an_ill_formed_file_gets_its_line(name, content, message, tmp_path):
    (tmp_path / name).write_text(content)
    with pytest.raises(UsageError, match=message):
        read(tmp_path / name)


def test_tags_refuse_entities_that_they_cannot_hold(tmp_path):
    entities = [{"type": "A", "spans": [[0, 1], [3, 4]]}, {"type": "A", "spans": [[0, 2]]}]
    (path := tmp_path / "a.jsonl").write_text(
        json.dumps({"tokens": [*"abcde"], "entities": entities})
    )
    with pytest.raises(UsageError, match="line 1 has entities that overlap"):
        read(path)
    assert read(path, False) == read(path, task={"flatten": True}) == [("a b c d e", entities)]


def test_a_source_may_lack_its_training_split_but_not_have_a_broken_one(tmp_path):
    (tmp_path / "test.conll").write_text(columns(), "utf-8")
    assert read(tmp_path / "test.conll", source=str(tmp_path), test="test") == EXPECTED
    (tmp_path / "train.conll").write_text("Ada B-PER\nleft\nOslo B-LOC\n", "utf-8")
    with pytest.raises(UsageError, match=r"train\.conll, line 2"):
        read(tmp_path / "test.conll", source=str(tmp_path), test="test")
