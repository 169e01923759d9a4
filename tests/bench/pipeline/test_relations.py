"""Marked spans from config to table: relations, their controls, CoLAKE and discovery."""

import json
import shutil

import pytest
import torch
from safetensors.torch import load_file
from sklearn.metrics import adjusted_rand_score
from transformers import AutoModelForTokenClassification, AutoTokenizer

from support.project import records, results
from support.relations import HEADS, TAILS, relation_rows, write_rows
from support.reviews import TINY
from textsiege.bench.cli import main

TEST = list(relation_rows(40, seed=2))
MARKED = 'protect = ["head", "tail"]\nmark = true'


def tables(*kinds):
    return ",".join(f'{{kind="{kind}"}}' for kind in kinds)


def command_for(folder, defenders, attacks='{kind="name-swap"}', task=MARKED):
    folder.mkdir(exist_ok=True)
    write_rows(folder / "train.jsonl", relation_rows(240))
    write_rows(folder / "validation.jsonl", relation_rows(40, seed=1))
    write_rows(folder / "test.jsonl", TEST)
    (folder / "run.toml").write_text(
        f"defenders = [{defenders}]\nattacks = [{attacks}]\n[task]\n{task}\n[data]\n"
        'train = "train.jsonl"\nvalidation = "validation.jsonl"\ntest = "test.jsonl"\nsample = 6\n'
        f'[model]\nbackbone = "{TINY}"\nepochs = 3\nlearning_rate = 1e-3\nbatch_size = 16\n'
    )
    return ["run", str(folder / "run.toml"), f"--out={folder}/run", "--workers=1"]


@pytest.fixture(scope="module")
def attacked(runs_use_the_small_encoder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("relations")
    attacks = tables("name-swap", "charmer", "textbugger", "gradient", "transfer")
    assert main(command_for(folder, '{kind="baseline"}', attacks)) == 0
    return folder / "run"


def test_every_success_is_wrong_under_plain_transformers_with_its_spans_moved(attacked):
    [folder] = (attacked / "models").iterdir()
    model = AutoModelForTokenClassification.from_pretrained(folder)
    tokenizer = AutoTokenizer.from_pretrained(folder)

    def predicted(text, head, tail):
        parts = text[: head[0]], text[slice(*head)], text[head[1] : tail[0]], text[slice(*tail)]
        ids = [tokenizer.cls_token_id]
        for marker, part in enumerate(parts):
            ids += tokenizer.convert_tokens_to_ids([*tokenizer.tokenize(part), f"[unused{marker}]"])
        ids += tokenizer(text[tail[1] :])["input_ids"][1:]
        logits = model(torch.tensor([ids])).logits[0]
        return (logits[ids.index(1), :4] + logits[ids.index(3), 4:]).argmax()

    assert results(attacked)["clean"].min() > 90 and not results(attacked)["error"].any()
    successes = [each for each in records(attacked) if each["adversarial"]]
    assert len(successes) > 3
    for record in successes:
        text, spans = record["adversarial"], record["adversarial_spans"]
        assert predicted(text, *spans) == record["prediction"] != record["label"]
        if record["attack"] != "name-swap":
            names = [record["text"][slice(*span)] for span in record["spans"]]
            assert [text[slice(*span)] for span in spans] == names


def test_verify_holds_and_sees_an_edited_span(attacked, tmp_path, capsys):
    from textsiege.bench.store.records import checksum

    assert main(["verify", str(attacked)]) == 0
    copy = shutil.copytree(attacked, tmp_path / "run")
    for path in (copy / "records").iterdir():
        rows = list(map(json.loads, path.read_text().splitlines()))
        for row in (each for each in rows if each["adversarial"] and each["attack"] == "charmer"):
            at = row["adversarial_spans"][0][0] + 1
            row["adversarial"] = row["adversarial"][:at] + "q" + row["adversarial"][at + 1 :]
            row["checksum"] = checksum(row)
        write_rows(path, rows)
    assert main(["verify", str(copy)]) == 1
    assert "protected span" in "".join(capsys.readouterr())


@pytest.mark.long
def test_the_controls_and_the_knowledge_models(tmp_path):
    kinds = ("names-only", "no-names", "counts", "colake")
    assert main(command_for(tmp_path, tables(*kinds))) == 0
    table = results(tmp_path / "run").query("attack == 'name-swap'").set_index("defender")
    assert table.loc[["names-only", "counts"], "clean"].max() < 50 < table.clean["no-names"]
    assert table.success["no-names"] == 0 and "control" in table["flags"]["names-only"]
    assert (table.mrr >= table.hits_1).all() and not table.error.any()
    for record in filter(lambda each: each["adversarial"], records(tmp_path / "run")):
        head, tail = (record["adversarial"][slice(*span)] for span in record["adversarial_spans"])
        assert head in HEADS and tail in TAILS
    assert main(["verify", str(tmp_path / "run")]) == 0


@pytest.mark.long
def test_the_other_defences_spare_the_markers(tmp_path):
    kinds = ("freelb", "tavat", "ranmask", "safer", "rsmi", "dne", "ada", "normalise")
    command = command_for(
        tmp_path, tables(*kinds) + ',{kind="love",mimic="ngrams",mimic_epochs=1}', tables("typos")
    )
    assert main([*command, "--set=data.max_train=64", "--set=model.epochs=1", "--sample=1"]) == 0
    table = results(tmp_path / "run")
    assert len(set(table.defender)) == len(kinds) + 1 and not table.error.any()


@pytest.mark.long
def test_discovery_is_blind_to_the_new_labels(tmp_path):
    defenders = '{kind="k-means"},{kind="rocore",first_epochs=1,epochs=2}'
    weights = []
    for folder in (tmp_path / "true", tmp_path / "scrambled"):
        task = 'kind = "discovery"\nprotect = ["head", "tail"]\nnew = ["Paints", "rules"]'
        command = command_for(folder, defenders, '{kind="null"}', task)
        rows = list(relation_rows(240))
        for row in rows[:120] if weights else ():
            row["label"] = {"paints": "rules", "rules": "paints"}.get(row["label"], row["label"])
        write_rows(folder / "train.jsonl", rows)
        assert main([*command, "--sample=20"]) == 0
        files = (folder / "run/models").glob("*/*.safetensors")
        weights.append(sorted(load_file(each)["clusters.weight"].tolist() for each in files))
    assert weights[0] == weights[1] and len(weights[0]) == 2
    for row in results(folder / "run").query("attack == 'null'").itertuples():
        own = [each for each in records(folder / "run") if each["defender"] == row.defender]
        labels, clusters = ([each[key] for each in own] for key in ("label", "prediction"))
        assert set(labels) == {2, 3} >= set(clusters) and row.clean >= 0
        assert row.ari == pytest.approx(100 * adjusted_rand_score(labels, clusters), abs=1e-3)
    assert main(["verify", str(folder / "run")]) == 0


@pytest.mark.parametrize(
    ("cell", "message"),
    [([3, 400], "test.jsonl, row 3"), ("Nobody", "not in the text"), ([1, 2, 3], "or a phrase")],
)
def test_a_span_that_is_not_in_its_text(cell, message, tmp_path, capsys):
    command = command_for(tmp_path, '{kind="counts"}')
    write_rows(tmp_path / "test.jsonl", [*TEST[:2], TEST[2] | {"head": cell}, *TEST[3:]])
    assert main(command) == 2
    assert message in capsys.readouterr().err


@pytest.mark.parametrize(
    ("defender", "task", "message"),
    [
        ("names-only", "", "task.mark"),
        ("rocore", MARKED, '"discovery"'),
        ("baseline", f'kind = "discovery"\nknown = 2\n{MARKED}', '"k-means"'),
        ("baseline", 'protect = ["subject"]', "subject"),
        ("baseline", "protect_pattern = '('", "regular expression"),
    ],
)
def test_what_does_not_fit_is_refused_at_the_start(defender, task, message, tmp_path, capsys):
    assert main(command_for(tmp_path, f'{{kind="{defender}"}}', '{kind="null"}', task)) == 2
    assert message in capsys.readouterr().err
