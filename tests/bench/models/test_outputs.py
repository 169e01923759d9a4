"""Models with one logit, and those whose highest logit is not their answer."""

import numpy as np
import pytest
import torch
import transformers

from support.checkpoint_runs import assert_close, manifest_of, rows_of, run_model, stored_logits
from support.tiny_classifiers import TEXTS, new_pair, plain_logits, saved
from textsiege import bench
from textsiege.bench.cli import main
from textsiege.defenders import model_io as io
from textsiege.defenders.base import Baseline
from textsiege.victims.function import DefendedVictim, FunctionVictim
from textsiege.victims.settings import Function
from textsiege.victims.transformer.outputs import SINGLE_LABEL, check_single_label

JIGSAW = ["toxic", "severe_toxic", "obscene", "threat", "insult", "identity_hate"]


def labelled(*names):
    return {"id2label": dict(enumerate(names))}


def with_zeros(logits):
    return np.pad(logits, [(0, 0), (1, 0)])


@pytest.mark.parametrize(
    ("family", "changes", "classes"),
    [
        ("bert", {"num_labels": 1}, ["LABEL_0", "LABEL_1"]),
        (
            "gpt2",
            labelled("spam") | {"problem_type": "multi_label_classification"},
            ["not spam", "spam"],
        ),
    ],
)
def test_one_logit_is_two_classes(family, changes, classes, tmp_path):
    model, tokenizer = new_pair(family, **changes)
    folder = saved(tmp_path / "model", model, tokenizer)
    expected = with_zeros(plain_logits(model, tokenizer, TEXTS))
    assert run_model(folder, tmp_path, "--attack=gradient") == 0
    assert_close(stored_logits(tmp_path), expected)
    assert manifest_of(tmp_path).data.classes == classes
    assert main(["verify", str(tmp_path / "run")]) == 0
    assert_close(DefendedVictim(Baseline(), io.load(folder), TEXTS).logits(TEXTS), expected)


def test_one_logit_near_1_is_no_probability(tmp_path):
    model, tokenizer = new_pair("bert", num_labels=1)
    model.classifier.weight.data *= 0.01
    model.classifier.bias.data.fill_(1)
    bench.evaluate(model, tokenizer, rows_of(TEXTS), attacks=["null"], out=tmp_path / "run")
    assert_close(stored_logits(tmp_path), with_zeros(plain_logits(model, tokenizer, TEXTS)))


def test_a_pipeline_with_one_logit_gives_its_sigmoid():
    model, tokenizer = new_pair("bert", **labelled("spam"))
    function = Function.of(
        transformers.TextClassificationPipeline(model=model, tokenizer=tokenizer)
    )
    assert function.classes == ["not spam", "spam"]
    logits = torch.from_numpy(plain_logits(model, tokenizer, TEXTS[:3]))
    assert_close(np.array(function.call(TEXTS[:3]))[:, 1], logits.sigmoid()[:, 0])


def test_in_memory_the_gradient_follows_the_data_s_order_of_classes():
    classifier = io.as_classifier(*new_pair("bert"), None)
    expected = classifier.gains(TEXTS[0], TEXTS[1:], 1)
    classifier.columns = [1, 0]
    swapped = FunctionVictim(classifier.logits, TEXTS, behind=classifier)
    assert_close(swapped.gains(TEXTS[0], TEXTS[1:], 0), expected)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"num_labels": 1, "problem_type": "regression"}, "is regression"),
        ({"num_labels": 3, "problem_type": "regression"}, "is regression"),
        ({"problem_type": "multi_label_classification"}, "multi-label"),
        ({"function_to_apply": "sigmoid"}, "multi-label"),
        ({"architectures": ["BertForMultiLabelSequenceClassification"]}, "multi-label"),
        (labelled(*JIGSAW), "multi-label"),
    ],
)
def test_a_model_that_chooses_no_class_is_refused_until_its_config_says_so(settings, cause):
    config = transformers.BertConfig(**settings)
    with pytest.raises(io.ModelError, match=f"{cause}.*{SINGLE_LABEL}"):
        check_single_label(config)
    config.problem_type = SINGLE_LABEL
    check_single_label(config)


@pytest.mark.parametrize(
    "names", [["neutral", "toxic"], ["insult", "threat", "obscene"], [*JIGSAW, "clean"]]
)
def test_a_single_label_model_of_toxicity_is_not_refused(names):
    check_single_label(transformers.BertConfig(**labelled(*names)))


def test_every_way_in_refuses_several_labels(tmp_path, capsys):
    model, tokenizer = new_pair("bert", function_to_apply="sigmoid")
    assert run_model(saved(tmp_path / "model", model, tokenizer), tmp_path) == 2
    assert "multi-label" in capsys.readouterr().err
    pipeline = transformers.TextClassificationPipeline(model=model, tokenizer=tokenizer)
    for given in ((model, tokenizer), (pipeline, None)):
        with pytest.raises(bench.UsageError, match="multi-label"):
            bench.evaluate(*given, rows_of(TEXTS))


@pytest.mark.parametrize(
    ("bias", "problem_type", "warns"),
    [(-9, None, True), (-9, SINGLE_LABEL, False), (0, None, False)],
)
def test_logits_that_all_say_no_bring_a_warning(bias, problem_type, warns, tmp_path, capsys):
    model, tokenizer = new_pair("bert", problem_type=problem_type)
    model.classifier.bias.data.fill_(bias)
    assert run_model(saved(tmp_path / "model", model, tokenizer), tmp_path, "--sample=1") == 0
    assert ("as in a multi-label model" in capsys.readouterr().err) == warns


def test_a_backbone_s_problem_type_does_not_outlive_its_head(tmp_path):
    folder = saved(tmp_path, *new_pair("bert", num_labels=1, problem_type="regression"))
    check_single_label(io.from_backbone(folder, ("a", "b"), 16).model.config)
