"""A defence with parameters of its own, and what a training step can know and record."""

import json
import textwrap
from pathlib import Path

import pandas as pd
import pytest
import torch
from safetensors.torch import load_file
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from support.project import TEST_ROWS, records, results
from textsiege.bench.cli import main

HEAD = """
import torch
from torch import nn
from textsiege.defenders import Defender
"""
ADAPTER = """
class Mine(Defender):
    def build(self, model):
        adapter = nn.Linear(128, 128)
        nn.init.zeros_(adapter.weight), nn.init.zeros_(adapter.bias)
        model.bert.pooler.register_forward_hook(lambda _, __, pooled: pooled + adapter(pooled))
        return adapter
"""


def command(code, name="run"):
    Path("mine.py").write_text(HEAD + textwrap.dedent(code))
    return [name, "films.toml", '--set=defenders=[{kind="mine:Mine"}]']


def model_of(run):
    [model] = json.loads((run / "manifest.json").read_text())["models"]
    lines = (run / "predictions" / f"{model['predictions']}.jsonl").read_text().splitlines()
    return run / "models" / model.get("folder", model["key"]), torch.tensor(
        [json.loads(x)["logits"] for x in lines]
    )


def test_a_hooked_layer_is_trained_stored_and_used_as_plain_transformers_would(run):
    assert main([*command(ADAPTER), "--set=precision=int8"]) == 0
    folder, logits = model_of(run)
    adapter = load_file(folder / "module.safetensors")
    assert adapter["weight"].abs().max() > 1e-4
    plain = AutoModelForSequenceClassification.from_pretrained(folder / "inner").eval()
    texts = [text for text, _ in TEST_ROWS]
    batch = AutoTokenizer.from_pretrained(folder / "inner")(
        texts, padding=True, return_tensors="pt"
    )
    with torch.no_grad():
        pooled = plain.bert(**batch).pooler_output
        expected = plain.classifier(pooled + pooled @ adapter["weight"].T + adapter["bias"])
        assert not torch.allclose(logits, plain(**batch).logits, atol=1e-3)
    assert torch.allclose(logits, expected, atol=1e-3)
    assert set(results(run)["precision"]) == {"float32"}
    assert not any(record["rough"] for record in records(run))
    assert main(["verify", str(run), "--plugins", "."]) == 0


@pytest.mark.long
def test_a_replaced_head_and_a_module_in_predict_load_again(run):
    code = """
        class Mine(Defender):
            def build(self, model):
                model.classifier = nn.Sequential(nn.Linear(128, 9), nn.Tanh(), nn.Linear(9, 2))
                return nn.ParameterDict({"shift": nn.Parameter(torch.zeros(2))})
            def train_step(self, step):
                step.loss_of(step.logits() + step.module["shift"]).backward()
            def predict(self, texts, model):
                return 0 * model(texts) + 1000 * model.module["shift"].numpy()
    """
    assert main(command(code)) == 0
    folder, logits = model_of(run)
    shift = load_file(folder / "module.safetensors")["shift"]
    assert shift.any()
    assert torch.allclose(logits, 1000 * shift.expand(20, 2), atol=1e-3)


def test_a_loss_head_leaves_a_model_that_plain_transformers_loads(run):
    code = """
        class Mine(Defender):
            module_predicts = False
            def build(self, model):
                return nn.Linear(2, 1)
            def train_step(self, step):
                logits = step.logits()
                (step.loss_of(logits) + step.module(logits).square().mean()).backward()
    """
    assert main(command(code)) == 0
    assert AutoModelForSequenceClassification.from_pretrained(model_of(run)[0]).num_labels == 2


STRAYS = {
    "step.model.extra.weight": (
        'step.model.extra = getattr(step.model, "extra", None) or nn.Linear(2, 2)',
        "step.model.extra(step.logits())",
    ),
    "step.state['w']": (
        'w = step.state.setdefault("w", torch.ones(2, requires_grad=True))',
        "w * step.logits()",
    ),
    "a parameter that train_step uses": ("pass", "OUTSIDE(step.logits())"),
}


def stepping(before, logits, after="pass"):
    return f"""
        OUTSIDE = nn.Linear(2, 2)
        class Mine(Defender):
            def train_step(self, step):
                {before}
                step.loss_of({logits}).backward()
                {after}
    """


@pytest.mark.parametrize("place", STRAYS)
def test_a_parameter_that_the_optimiser_does_not_hold_is_refused(place, run, capsys):
    assert main(command(stepping(*STRAYS[place]), "check")) == 1
    said = capsys.readouterr().out
    assert f"{place} gets a gradient, but is never trained" in said
    assert "build(self, model)" in said


@pytest.mark.parametrize(
    ("before", "logits"),
    [
        ("pass", "OUTSIDE(step.logits()) if step.epoch else step.logits()"),
        ("w = globals().setdefault('w', torch.ones(2, requires_grad=True))", "w * step.logits()"),
    ],
)
def test_a_stray_that_comes_late_or_is_a_bare_tensor_is_refused(before, logits, run, capsys):
    assert main([*command(stepping(before, logits)), "--set=model.epochs=2"]) == 3
    assert "gets a gradient, but is never trained" in capsys.readouterr().err


def test_a_tensor_that_the_plug_in_updates_itself_is_allowed(run):
    update = "w.data -= 0.1 * w.grad; w.grad = None"
    assert main(command(stepping(*STRAYS["step.state['w']"], update), "check")) == 0


@pytest.mark.plots
@pytest.mark.long
def test_a_step_knows_its_place_and_its_records_are_drawn(run):
    recording = (
        'step.record("where", 100 * step.epoch + step.update); '
        'step.record("total", torch.tensor(step.total_updates))'
    )
    assert main(command(stepping(recording, "step.logits()"))) == 0
    curves = dict(iter(pd.read_csv(run / "report/training.csv").groupby("name")))
    # 72 training rows in batches of 8, for two epochs.
    assert list(curves["where"]["value"]) == [100 * (n // 9) + n for n in range(18)]
    assert list(curves["where"]["epoch"]) == [n // 9 for n in range(18)]
    assert set(curves["total"]["value"]) == {18}
    assert list(curves["validation accuracy"]["update"]) == [8, 17]
    assert curves["loss"]["value"].iloc[0] == pytest.approx(0.693, abs=0.15)
    assert "where" in (run / "report/training.svg").read_text()
