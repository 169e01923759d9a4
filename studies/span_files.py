"""Write the studies' aspect, relation and linking data into data/, from their public files."""

import json
import random
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from textsiege.tasks.data.files import download

ARTS = "zhijing-jin/ARTS_TestSet/bb725433ec49a89cfed221e8b0b72a6a1053282a/data"
SEMEVAL = "sahitya0000/Relation-Classification/8eebbf2727013aaaa5ecd18b1f4732bd848e1e1c/corpus"
FEWREL = "thunlp/FewRel/278a2315d2138810a379cd8d5718914dc56e2582/data"
NCBI = "tigerchen52/Biomedical-Entity-Linking/462085a663e8e0b0198eb75dba1805dd1658a5a4/output/ncbi"
GLADIS = "tigerchen52/GLADIS/92ad912258f70c6c402f7073f1a53b3af58d61f1"
DATA = Path(__file__).parent.parent / "data"
NCBI_TRAIN = 5_145  # rows of its training file. The validation split follows them
VARIANTS = {"": "original", "1": "target reversed", "2": "others reversed", "3": "others added"}

Row = dict[str, Any]
Files = dict[str, list[Row]]


def text_of(path: str) -> str:
    return download(f"https://raw.githubusercontent.com/{path}", path).read_text("utf-8")


def lines_of(path: str, separator: str = "\t") -> list[list[str]]:
    return [line.split(separator) for line in text_of(path).splitlines() if line]


def apart(rows: Iterable[Row], key: str, sizes: dict[str, int]) -> Files:
    """Splits of about these sizes, and the rest as "train". No `key` is in two of them."""
    groups = defaultdict[str, list[Row]](list)
    for row in rows:
        groups[row[key]].append(row)
    splits: Files = {name: [] for name in (*sizes, "train")}
    for name in random.Random(0).sample(sorted(groups), len(groups)):
        split = next((each for each in sizes if len(splits[each]) < sizes[each]), "train")
        splits[split] += groups[name]
    return splits


def arts(domain: str) -> Files:
    def rows(path: str) -> list[Row]:
        return [
            {"text": row["sentence"], "text_pair": row["term"], "label": row["polarity"]}
            | {"id": row["id"], "variant": VARIANTS[name.partition("_adv")[2]]}
            for name, row in json.loads(text_of(f"{ARTS}/{path}.json")).items()
            if row["polarity"] != "conflict"
        ]

    names = {"train": "train", "validation": "dev", "test": "test"}
    splits = {split: rows(f"src_data/{domain}/{name}") for split, name in names.items()}
    return splits | {"arts": rows(f"arts_testset/{domain}_test_enriched")}


def semeval() -> Files:
    def rows(path: str) -> Iterator[Row]:
        pattern = r'\t"(.*)<e1>(.+)</e1>(.*)<e2>(.+)</e2>(.*)"\s*\n(.+)'
        for *parts, label in re.findall(pattern, text_of(f"{SEMEVAL}/SemEval2010_task8_{path}")):
            ends = [len("".join(parts[:count])) for count in range(1, 5)]
            yield {"text": "".join(parts), "head": ends[:2], "tail": ends[2:], "label": label}

    splits = apart(rows("training/TRAIN_FILE.TXT"), "text", {"validation": 800})
    return splits | {"test": list(rows("testing_keys/TEST_FILE_FULL.TXT"))}


def fewrel() -> Files:
    """Its 16 validation relations."""
    names = json.loads(text_of(f"{FEWREL}/pid2name.json"))

    def row_of(relation: str, sentence: Row) -> Row:
        words = sentence["tokens"]
        row = {"text": " ".join(words), "label": names[relation][0]}
        for role in ("head", "tail"):
            _, row[f"{role}_id"], [places, *_] = sentence[role[0]]
            stop = len(" ".join(words[: places[-1] + 1]))
            row[role] = [stop - len(" ".join(words[places[0] : places[-1] + 1])), stop]
        return row | {"pair": " ".join(sorted([row["head_id"], row["tail_id"]]))}

    relations = json.loads(text_of(f"{FEWREL}/val_wiki.json"))
    rows = (row_of(relation, each) for relation, own in relations.items() for each in own)
    return apart(
        {row["text"]: row for row in rows}.values(), "pair", {"test": 2_000, "validation": 800}
    )


def ncbi() -> Files:
    def rows(split: str) -> list[Row]:
        contexts = lines_of(f"{NCBI}/context/{split}_mention_context.txt")
        return [
            {"doc": doc, "mention": mention, "context": context[-1], "gold": gold}
            for (doc, _, gold, mention), context in zip(
                lines_of(f"{NCBI}/{split}_data.txt"), contexts, strict=True
            )
        ]

    train = rows("train")
    vectors = lines_of(f"{NCBI}/embed/entity_emb_50.txt", " ")
    return {
        "train": train[:NCBI_TRAIN],
        "validation": train[NCBI_TRAIN:],
        "test": rows("test"),
        "entities": [
            {"id": id, "name": name} for id, name, *_ in lines_of(f"{NCBI}/entity_kb.txt")
        ],
        "vectors": [{"id": id, "vector": [float(x) for x in own if x]} for id, *own in vectors],
    }


def sciad() -> Files:
    """Test acronyms are unseen in training."""
    rows = [
        {"text": " ".join(row["tokens"]), "acronym": row["short_term"], "gold": row["long_term"]}
        for row in map(
            json.loads, text_of(f"{GLADIS}/evaluation/test_set/sciad_test.json").splitlines()
        )
    ]
    entries = json.loads(text_of(f"{GLADIS}/evaluation/dict/sciad_dict.json"))
    dictionary = [
        {"acronym": acronym, "long_forms": [form for form, _ in forms]}
        for acronym, forms in entries.items()
    ]
    return apart(rows, "acronym", {"test": 1_200, "validation": 600}) | {"dictionary": dictionary}


if __name__ == "__main__":
    sets = {"arts": arts("laptop"), "semeval": semeval(), "fewrel": fewrel()}
    for folder, files in (sets | {"ncbi": ncbi(), "sciad": sciad()}).items():
        (DATA / folder).mkdir(parents=True, exist_ok=True)
        for name, written in files.items():
            lines = (json.dumps(row) + "\n" for row in written)
            (DATA / folder / f"{name}.jsonl").write_text("".join(lines), "utf-8")
