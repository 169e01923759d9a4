import json
import shutil

import numpy as np
import pytest
import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer, pipeline

from support.project import records, results
from support.reviews import reviews, write_reviews
from support.spam import SPLITS
from support.tiny_classifiers import new_pair, saved
from textsiege.bench.cli import main
from textsiege.core.disguises import disguises_of
from textsiege.defenders.deployable import with_cleaning

TEST = reviews(30, seed=12)


@pytest.fixture
def harden(victim_folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(victim_folder, "victim")
    write_reviews(tmp_path / "train.jsonl", reviews(240, seed=11))
    write_reviews(tmp_path / "test.jsonl", TEST)
    files = "--model victim --train train.jsonl --data test.jsonl --out out --sample 12"
    return lambda *more: main(["harden", *files.split(), "--attack", "deepwordbug", *more])


def test_the_model_is_more_robust_and_scores_in_plain_transformers_as_in_the_run(
    harden, tmp_path, capsys
):
    assert harden("--max-drop", "5") == 0
    printed = capsys.readouterr().out.splitlines()
    assert len(printed) <= 10 and "out/model" in printed[-1]
    table = results(tmp_path / "out").query("attack == 'deepwordbug'").set_index("defender")
    assert table.loc["hardened", "aua"] > table.loc["original", "aua"]
    assert "saw-attack" in table.loc["hardened", "flags"] not in table.loc["original", "flags"]

    manifest = json.loads((tmp_path / "out/manifest.json").read_text())
    [key] = (each["predictions"] for each in manifest["models"] if each["defender"] == "hardened")
    lines = (tmp_path / f"out/predictions/{key}.jsonl").read_text().splitlines()
    model = AutoModelForSequenceClassification.from_pretrained("out/model")
    tokenizer = AutoTokenizer.from_pretrained("out/model")
    with torch.no_grad():
        plain = [
            model(**tokenizer(text, return_tensors="pt")).logits[0].tolist() for text, _ in TEST
        ]
    np.testing.assert_allclose(
        sorted(plain), sorted(json.loads(line)["logits"] for line in lines), atol=1e-3
    )
    assert model.config.id2label == {0: "negative", 1: "positive"}
    classify = pipeline("text-classification", "out/model")
    assert classify("the film is \u0430wful") == classify("the film is awful")

    assert main(["verify", "out"]) == 0
    assert main(["compare", "out", "--base", "original", "--new", "hardened"]) == 0
    before = records(tmp_path / "out")
    assert harden("--max-drop", "5") == 0 and records(tmp_path / "out") == before


@pytest.mark.long
def test_the_test_split_decides_nothing(harden, tmp_path):
    assert harden() == 0
    weights = (tmp_path / "out/model/model.safetensors").read_bytes()
    write_reviews(tmp_path / "test.jsonl", [(text, 1 - label) for text, label in TEST])
    assert harden("--out", "other") == 0
    assert (tmp_path / "other/model/model.safetensors").read_bytes() == weights


@pytest.mark.long
def test_it_says_so_where_nothing_is_gained(harden, tmp_path, capsys):
    assert harden("--set", "model.learning_rate=1e-12", "--set", "model.epochs=1") == 0
    assert capsys.readouterr().out.startswith("Nothing was gained")
    table = results(tmp_path / "out").groupby("attack")["aua"]
    assert (table.nunique() == 1).all()


@pytest.mark.long
def test_a_detector_keeps_its_outputs_in_their_order(harden, tmp_path):
    config = json.loads((path := tmp_path / "victim/config.json").read_text())
    labels = {"id2label": {"0": "spam", "1": "ham"}, "label2id": {"spam": 0, "ham": 1}}
    path.write_text(json.dumps(config | labels))
    for split in ("train", "test"):
        write_reviews(tmp_path / f"{split}.jsonl", SPLITS[split])
    task = "task.kind=detection", "task.positive=spam", "model.epochs=8"
    assert harden("--max-drop", "100", *(f"--set={each}" for each in task)) == 0
    texts = ["free prize cash winner claim urgent", "dinner tonight call home later train"]
    assert [each["label"] for each in pipeline("text-classification", "out/model")(texts)] == [
        "spam",
        "ham",
    ]


def test_a_folder_of_the_user_s_is_not_replaced(harden, run, capsys):
    (run / "model").mkdir()
    (run / "model/notes.txt").write_text("mine")
    assert harden("--out", str(run)) == 2 and (run / "model/notes.txt").exists()


@pytest.mark.parametrize(
    "trick", ["homoglyph", "invisible", "accent", "combining", "backspace", "tags"]
)
def test_the_tokenizer_undoes_disguises(trick, backbone):
    plain = AutoTokenizer.from_pretrained(backbone)
    cleaning = with_cleaning(plain, ["plain English"])
    expected = plain("a great story")
    assert cleaning("a great story") == expected
    assert all(cleaning(f"a {form} story") == expected for form in disguises_of("great", trick))


def test_the_tokenizer_leaves_the_data_s_own_alphabet_alone(pretrained):
    plain, text = AutoTokenizer.from_pretrained(pretrained), "очень хороший фильм"
    assert with_cleaning(plain, [text])(text) == plain(text)


def test_a_file_that_the_user_added_to_the_model_is_not_lost(harden, tmp_path):
    assert harden("--set", "model.epochs=1", "--sample", "2") == 0
    (card := tmp_path / "out/model/README.md").write_text("mine")
    assert harden() == 2 and card.read_text() == "mine"


def test_a_mistyped_attack_is_refused_before_any_training(harden, tmp_path):
    assert harden("--attack", "textfoler") == 2 and not (tmp_path / "out/models").exists()


@pytest.mark.long
@pytest.mark.parametrize("family", ["gpt2", "lora", "xlm-roberta"])
def test_a_decoder_or_an_adapter_gives_a_plain_model(family, harden, tmp_path):
    model, tokenizer = new_pair("bert" if family == "lora" else family)
    folder = saved(tmp_path / "base", model, tokenizer)
    if family == "lora":
        peft = pytest.importorskip("peft")
        settings = peft.LoraConfig(task_type="SEQ_CLS", target_modules=["query"])
        adapted = peft.get_peft_model(type(model).from_pretrained(tmp_path / "base"), settings)
        adapted.save_pretrained(folder := tmp_path / "adapter")
    options = "--sample=2", "--set=model.epochs=1", "--set=data.labels=[0,1]"
    assert harden(f"--model={folder}", *options) == 0
    assert type(AutoModelForSequenceClassification.from_pretrained("out/model")) is type(model)
