import json
import random
from pathlib import Path

import datasets
import numpy as np
import pandas as pd
import pytest
import torch
import transformers
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from support.project import TEST_ROWS, records, results
from support.reviews import reviews
from textsiege import bench
from textsiege.bench.cli import main

FRAME = pd.DataFrame(TEST_ROWS, columns=["text", "label"])
SHOWN = ["example", "outcome", "adversarial", "queries"]


@pytest.fixture
def loaded(victim_folder):
    model = transformers.AutoModelForSequenceClassification.from_pretrained(victim_folder)
    return model, transformers.AutoTokenizer.from_pretrained(victim_folder)


def evaluate(model, tokenizer, data=TEST_ROWS, **options):
    return bench.evaluate(model, tokenizer, data, attacks=["deepwordbug"], **options)


def test_evaluate_gives_the_command_s_records_and_changes_nothing(run, victim_folder, loaded):
    model, tokenizer = loaded
    model.train().bert.embeddings.eval()

    def state():
        return (
            [each.training for each in model.modules()],
            [(p.sum().item(), p.requires_grad, p.grad) for p in model.parameters()],
            model.config.to_dict(),
            tokenizer.backend_tokenizer.to_str(),
            (random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist()),
            (transformers.logging.get_verbosity(), sorted(Path().rglob("*"))),
        )

    before = state()
    found = evaluate(model, tokenizer, sample=6)
    assert state() == before
    options = ["--data=test.jsonl", "--attack=deepwordbug", "--sample=6"]
    assert main(["run", "--model", str(victim_folder), *options]) == 0
    assert found.records[SHOWN].equals(pd.DataFrame(records(run.parent / "test"))[SHOWN])
    assert found.table["clean"].tolist() == results(run.parent / "test")["clean"].tolist()
    evaluate(model, tokenizer, sample=6, out="kept")
    assert main(["compare", "runs/test", "kept", "--strict", "--max-drop=0"]) == 0


def test_evaluate_measures_the_model_as_it_is_hooks_and_all(loaded, tmp_path):
    model, tokenizer = loaded
    plain = evaluate(model, tokenizer, sample=1, out=tmp_path).table["clean"][0]
    model.classifier.register_forward_hook(lambda *given: -given[2])
    assert evaluate(model, tokenizer, sample=1, out=tmp_path).table["clean"][0] == 100 - plain != 50


def test_every_form_of_data_gives_the_same_records(loaded):
    expected = evaluate(*loaded, sample=2).records[SHOWN]
    tables = [FRAME.to_dict("records"), FRAME.to_dict("list"), datasets.Dataset.from_pandas(FRAME)]
    for data in (FRAME, *tables):
        assert evaluate(*loaded, data, sample=2).records[SHOWN].equals(expected), type(data)


def test_a_scikit_learn_pipeline_s_classes_are_matched_by_name():
    names, (texts, labels) = ("weak", "Strong"), zip(*reviews(100, seed=1), strict=True)
    pipeline = make_pipeline(CountVectorizer(), LogisticRegression())
    pipeline.fit(texts, [names[label] for label in labels])
    data = [(text, names[label]) for text, label in TEST_ROWS]
    found = evaluate(pipeline, None, data, config={"data": {"labels": names}})
    assert found.table["clean"][0] == 100 * pipeline.score(*zip(*data, strict=True))
    broken = found.records.query("outcome == 'success'")
    assert len(broken) > 0
    assert all(pipeline.predict(broken["adversarial"]) != broken["label"].map(names.__getitem__))


def test_run_takes_a_file_or_tables_and_gives_the_report_s_table(run):
    found = bench.run("films.toml")
    assert (found.folder, len(found.records)) == (Path("runs/films"), 3 * 6)
    assert found.table["aua"].round(4).tolist() == results(run)["aua"].tolist()
    tables = json.loads((run / "manifest.json").read_text())["config"]
    assert bench.run(tables, out=run).records.equals(found.records)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((lambda texts: [0] * len(texts), None, TEST_ROWS), "gives only labels"),
        ((lambda texts: [[0, 1]] * 2, None, TEST_ROWS), "2 answers for 1 texts"),
        ((lambda texts: [[0, 1, 2]] * len(texts), None, TEST_ROWS), "has 3 classes"),
        ((len, None, ["a text without a label"]), "without labels"),
        (("a name", None, TEST_ROWS), "a function from texts to scores"),
    ],
)
def test_a_mistake_raises_a_usage_error(arguments, message):
    with pytest.raises(bench.UsageError, match=message):
        evaluate(*arguments)


def test_a_module_without_a_tokenizer_is_asked_with_dropout_off():
    class Lengths(torch.nn.BatchNorm1d):
        def forward(self, texts):
            return super().forward(torch.tensor([[len(text), 60.0] for text in texts]))

    found = evaluate(model := Lengths(2), None, sample=1)
    assert (model.training, model.running_mean.tolist()) == (True, [0, 0])
    assert not found.table["flags"].str.contains("batch|random").any()


def test_an_estimator_without_probabilities_is_asked_for_its_margin():
    pipeline = make_pipeline(CountVectorizer(), LinearSVC()).fit(*zip(*reviews(100), strict=True))
    clean = evaluate(pipeline, None, sample=1).table["clean"][0]
    assert clean == 100 * pipeline.score(*zip(*TEST_ROWS, strict=True))
