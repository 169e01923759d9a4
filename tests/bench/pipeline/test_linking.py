"""Linking from config to table, with diseases and with acronyms."""

import itertools
import random

import pandas as pd
import pytest
from rapidfuzz.distance import OSA
from sklearn.feature_extraction.text import TfidfVectorizer

from support.project import records, results
from support.relations import write_rows
from support.reviews import TINY
from textsiege.bench.cli import main

ORGANS = ("lung", "liver", "kidney", "breast", "heart", "bone")
ILLS = {"cancer": "tumour", "failure": "collapse", "infection": "sepsis", "fibrosis": "scarring"}
KNOWLEDGE = [
    {"id": f"D{number:02}", "names": [f"{organ} {ill}", f"{ILLS[ill]} of the {organ}"]}
    for number, (organ, ill) in enumerate(itertools.product(ORGANS, ILLS))
]
SENSES = {"central processing unit": "processor", "child protection unit": "children"}
DICTIONARY = [{"acronym": "CPU", "long_forms": list(SENSES)}]


def mentions(words):
    return [
        {"mention": f"{word} {name}", "gold": entry["id"]}
        for word in words
        for entry in KNOWLEDGE
        for name in entry["names"]
    ]


def sentences(count, start=0):
    for number, gold in zip(range(start, start + count), itertools.cycle(SENSES)):
        yield {
            "text": f"The {SENSES[gold]} has a large CPU since {number}",
            "acronym": "CPU",
            "gold": gold,
        }


TEST = [*mentions(["type 2"]), {"mention": "kidney stones", "gold": "D99"}]


def command_for(folder, defenders, attacks='{kind="typos"}', acronyms=False):
    write_rows(folder / "known.jsonl", DICTIONARY if acronyms else KNOWLEDGE)
    write_rows(
        folder / "train.jsonl", sentences(320) if acronyms else mentions(["acute", "mild", "rare"])
    )
    write_rows(folder / "test.jsonl", sentences(9, start=500) if acronyms else TEST)
    (folder / "run.toml").write_text(
        f"defenders = [{defenders}]\nattacks = [{attacks}]\n"
        '[task]\nkind = "linking"\ncandidates = "known.jsonl"\n'
        '[data]\ntrain = "train.jsonl"\ntest = "test.jsonl"\nsample = 6\n'
        f'[model]\nbackbone = "{TINY}"\nepochs = 4\nlearning_rate = 1e-3\nbatch_size = 16\n'
    )
    return ["run", str(folder / "run.toml"), f"--out={folder}/run", "--workers=1"]


def nearest(mention):
    ids, names = zip(
        *((each["id"], name) for each in KNOWLEDGE for name in each["names"]), strict=True
    )
    trigrams = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 3)).fit(names)
    return ids[
        (trigrams.transform([mention]) @ trigrams.transform(names).T).toarray().round(9).argmax()
    ]


def test_trigrams_are_scikit_learn_s_and_every_success_is_a_typo_a_word(tmp_path, capsys):
    attacks = '{kind="charmer"},{kind="deepwordbug"},{kind="typos"},{kind="standard"}'
    assert main([*command_for(tmp_path, '{kind="trigram"}', attacks), "--sample=16"]) == 0
    warning = '1 of 49 test golds are in no entry, and count as mistakes. One is "D99".'
    assert warning in capsys.readouterr().out
    row = results(tmp_path / "run").iloc[0]
    right = sum(nearest(each["mention"]) == each["gold"] for each in TEST)
    assert (row.clean, row.candidate_recall) == pytest.approx(
        (100 * right / 49, 4800 / 49), abs=1e-3
    )
    successes = [each for each in records(tmp_path / "run") if each["adversarial"]]
    assert successes and not results(tmp_path / "run")["error"].any()
    for record in successes:
        assert nearest(record["adversarial"]) == record["prediction"] != record["label"]
        for old, new in zip(record["text"].split(), record["adversarial"].split(), strict=True):
            assert OSA.distance(old, new) <= (len(old) > 3)
    assert main(["verify", str(tmp_path / "run")]) == 0
    assert main(["compare", str(tmp_path / "run"), str(tmp_path / "run")]) == 0
    assert main(["export", str(tmp_path / "run"), f"--out={tmp_path}/results"]) == 0
    assert main(["report", f"{tmp_path}/results", f"--out={tmp_path}/site"]) == 0
    assert pd.read_csv(tmp_path / "site/results.csv")["candidate_recall"][0] == row.candidate_recall


@pytest.mark.parametrize("form", ["shuffled", "a row a name", "bars"])
def test_the_knowledge_base_in_another_order_or_form_is_the_same(form, tmp_path, capsys):
    command = command_for(tmp_path, '{kind="trigram"}')
    assert main(command) == 0
    table = pd.DataFrame(random.Random(0).sample(KNOWLEDGE, len(KNOWLEDGE)))
    table["names"] = table["names"].map(lambda names: names[::-1])
    if form == "a row a name":
        table = table.explode("names").set_axis(["ID", "Name"], axis=1)
    if form == "bars":
        table["names"] = table["names"].map(" | ".join)
    table.to_csv(tmp_path / "known.csv", index=False, sep=";")
    assert main([*command, f"--set=task.candidates={tmp_path}/known.csv", "--dry-run"]) == 0
    assert "To do: 0 trainings and 0 searches." in capsys.readouterr().out


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (KNOWLEDGE[1], 'row 25 repeats "D01"'),
        ({"id": "D50", "names": []}, 'row 25: "D50" has no name'),
    ],
)
def test_a_bad_entry_is_named_by_its_row(row, message, tmp_path, capsys):
    command = command_for(tmp_path, '{kind="trigram"}')
    write_rows(tmp_path / "known.jsonl", [*KNOWLEDGE, row])
    assert main(command) == 2
    assert message in capsys.readouterr().err


def test_either_of_two_golds_is_right_from_the_attack_to_the_result_file(tmp_path):
    command = command_for(tmp_path, '{kind="trigram"}', '{kind="charmer"},{kind="typos"}')
    test = [each | {"gold": f"D23|{each['gold']}"} for each in mentions(["type 2"])[:40]]
    write_rows(tmp_path / "test.jsonl", test)
    assert main([*command, "--sample=16"]) == 0
    right = sum(nearest(each["mention"]) in each["gold"] for each in test)
    table = results(tmp_path / "run")
    assert right > 30 and table["clean"][0] == pytest.approx(100 * right / 40)
    successes = [each for each in records(tmp_path / "run") if each["adversarial"]]
    assert successes and all(
        nearest(each["adversarial"]) not in each["label"] for each in successes
    )
    assert main(["verify", str(tmp_path / "run")]) == 0
    assert main(["export", str(tmp_path / "run"), f"--out={tmp_path}/results"]) == 0
    assert main(["report", f"{tmp_path}/results", f"--out={tmp_path}/site"]) == 0
    figures = ["clean", "aua", "candidate_recall", "macro_f1"]
    assert pd.read_csv(tmp_path / "site/results.csv")[figures].equals(table[figures])


def test_a_function_is_a_whole_linker(tmp_path):
    (tmp_path / "first_entry.py").write_text("def link(texts):\n    return ['D00'] * len(texts)\n")
    assert main(command_for(tmp_path, '{kind="first_entry:link"}', '{kind="charmer"}')) == 0
    assert results(tmp_path / "run")["clean"][0] == pytest.approx(200 / 49, abs=1e-3)


@pytest.mark.long
def test_the_rankers_learn_and_take_other_defences(tmp_path):
    defenders = '{kind="light-linker",prior=true},{kind="cross-encoder"},'
    defenders += '{kind="cross-encoder",with=[{kind="freelb",steps=2}]},'
    defenders += '{kind="cross-encoder",with=[{kind="love",mimic="ngrams",mimic_epochs=1}]}'
    assert main(command_for(tmp_path, defenders)) == 0
    table = results(tmp_path / "run")
    assert table["clean"].min() > 50 and len(set(table["defender"])) == 4
    assert main(["verify", str(tmp_path / "run")]) == 0


@pytest.mark.long
def test_acronyms(tmp_path):
    defenders = '{kind="popularity"},{kind="bm25"},{kind="acrobert"}'
    assert main(command_for(tmp_path, defenders, '{kind="charmer"},{kind="textfooler"}', True)) == 0
    table = results(tmp_path / "run").query("attack == 'charmer'").set_index("defender")
    assert table.clean["acrobert"] == 100 > table.clean["popularity"]
    assert table.success["popularity"] == 0 < table.success["acrobert"]
    assert all(" CPU " in (each["adversarial"] or " CPU ") for each in records(tmp_path / "run"))
    assert main(["verify", str(tmp_path / "run")]) == 0


@pytest.mark.parametrize(
    ("defender", "message"),
    [("baseline", '"trigram"'), ("bm25", "dictionary of acronyms"), ("ranmask", "ranmask")],
)
def test_a_defender_that_does_not_fit_is_refused(defender, message, tmp_path, capsys):
    assert main(command_for(tmp_path, f'{{kind="{defender}"}}')) == 2
    assert message in capsys.readouterr().err


def test_training_on_attacked_test_mentions_draws_a_warning(tmp_path, capsys):
    command = command_for(tmp_path, '{kind="trigram"}', '{kind="charmer"}')
    assert main(command) == 0
    files = [f"{tmp_path}/train.jsonl", f"{tmp_path}/run/report/successes.jsonl"]
    assert main([*command, f"--set=data.train={files}", "--dry-run"]) == 0
    assert "or attacks on them, were added" in capsys.readouterr().err


def test_a_stored_linker_is_refused_for_other_entries(tmp_path, capsys):
    assert main(command_for(tmp_path, '{kind="trigram"}')) == 0
    [model] = (tmp_path / "run/models").iterdir()
    command = command_for(tmp_path, f'{{kind="checkpoint",path="{model}"}}')
    write_rows(tmp_path / "known.jsonl", [row | {"abbreviation": "X"} for row in KNOWLEDGE])
    assert main(command) == 0
    write_rows(tmp_path / "known.jsonl", KNOWLEDGE[1:])
    assert main(command) == 2
    assert "other entries" in capsys.readouterr().err
