"""Every network that is no plain classifier trains, resumes and reloads."""

import json
from functools import partial

import pytest
from torch.testing import assert_close

from support.relations import VERBS, relation_rows
from textsiege.core.errors import ModelError
from textsiege.core.examples import Example
from textsiege.core.spans import marked
from textsiege.defenders import model_io as io
from textsiege.defenders.base import (
    CustomNetworkDefender,
    LabelledTexts,
    NonNeuralDefender,
    Training,
)
from textsiege.defenders.snapshots import Snapshots
from textsiege.defenders.training_loop import train
from textsiege.tasks.classification.task import Classification
from textsiege.tasks.defender_kinds import DEFENDERS
from textsiege.tasks.discovery.task import Discovery
from textsiege.tasks.linking.knowledge import Knowledge
from textsiege.tasks.linking.task import Linking
from textsiege.tasks.tagging.entities import as_answer, from_tags
from textsiege.tasks.tagging.task import Tagging

CLASSES = tuple(sorted(VERBS))
ROWS = list(relation_rows(16))
RELATIONS = LabelledTexts(
    [marked(row["text"], [row["head"], row["tail"]]) for row in ROWS],
    [CLASSES.index(row["label"]) for row in ROWS],
)
MARKED = {"protect": ["head", "tail"], "mark": True}
NAMES = LabelledTexts(
    ["Ann saw the sea"] * 6 + ["Bo saw the sea"], [as_answer(from_tags(["B-PER", *"OOO"]))] * 7
)
ENTRIES = {"A": ["lung cancer"], "B": ["skin cancer"]}
DICTIONARY = {"CPU": ["central unit", "child unit"]}


def linking(entries):
    knowledge = Knowledge("", entries is DICTIONARY, entries)
    return Linking(classes=("wrong", "right"), candidates="", knowledge=knowledge)


MENTIONS = linking(ENTRIES), LabelledTexts(["lung cancers", "cancer of skin"], ["A", "B"])
ACRONYMS = linking(DICTIONARY), LabelledTexts(["a [E1] CPU [/E1] child"], ["child unit"])
DATA = {
    "classification": (Classification(CLASSES, **MARKED), RELATIONS),
    "discovery": (Discovery(known=2, **MARKED).with_classes(CLASSES, CLASSES), RELATIONS),
    "tagging": (Tagging(classes=("PER",)), NAMES),
    "linking": MENTIONS,
}
CASES = [
    (kind, each.task) for kind, each in DEFENDERS.items() if issubclass(each, CustomNetworkDefender)
]
CASES += [("freelb", "classification"), ("freelb", "tagging")]


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.cuda)])
@pytest.mark.parametrize(("kind", "task_kind"), CASES)
def test_it_trains_and_reloads(kind, task_kind, device, pretrained, tmp_path):
    training = Training(str(pretrained), epochs=1, batch_size=8)

    def trained(method):
        task, examples = ACRONYMS if getattr(method, "of_acronyms", False) else DATA[task_kind]
        seen = task.data.for_training([Example("", *each) for each in zip(*examples, strict=True)])
        if needed := method.needs():
            io.save(trained(needed)[0], tmp_path / "needed")
        model, _ = train(
            method, training, task=task, examples=LabelledTexts.of(seen), validation=examples,
            seed=0,
            device=device, needed=needed and tmp_path / "needed",
        )  # fmt: skip
        return model, task, examples

    model, task, examples = trained(DEFENDERS[kind](**{"epochs": 1} if kind == "rocore" else {}))
    io.save(model, tmp_path / "saved")
    ours, reloaded = (
        task.answers.margins(each.logits(examples.texts), examples.labels[-1])
        for each in (model, io.load(tmp_path / "saved", networks=task.models.networks()))
    )
    assert_close(reloaded, ours, atol=1e-3, rtol=0)
    assert DATA["tagging"][0].models.recognises_folder(tmp_path / "saved") == (
        task_kind == "tagging"
    )
    other, _ = DATA["tagging" if task_kind == "linking" else "linking"]
    with pytest.raises(ModelError) as refusal:
        io.load(tmp_path / "saved", networks=other.models.networks())
    assert refusal.value.code == "model-of-another-task"


@pytest.mark.parametrize(
    ("kind", "task_kind"),
    [each for each in CASES if not issubclass(DEFENDERS[each[0]], NonNeuralDefender)],
)
def test_it_resumes_to_the_same_weights(kind, task_kind, pretrained, tmp_path):
    method = DEFENDERS[kind]()
    task, examples = ACRONYMS if getattr(method, "of_acronyms", False) else DATA[task_kind]
    options = {"task": task, "examples": examples, "validation": examples, "seed": 0}
    training = Training(str(pretrained), layers=1, epochs=3, batch_size=8)
    if needed := method.needs():
        io.save(train(needed, training, **options)[0], tmp_path / "needed")
    trained = partial(train, method, training, needed=needed and tmp_path / "needed", **options)

    def stop(done, total):
        if done == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        trained(progress=stop, snapshots=Snapshots(tmp_path / "state", always=True))
    updates = []
    resumed, summary = trained(
        progress=lambda done, _: updates.append(done), snapshots=Snapshots(tmp_path / "state")
    )
    whole, whole_summary = trained()
    assert updates[0] == 3
    assert summary == whole_summary
    assert_close(resumed.state_dict(), whole.state_dict(), rtol=0, atol=0)


@pytest.mark.parametrize("name", ["os:system", "textsiege.tasks.tagging.lstm:LstmTagger", ["x"]])
def test_a_stored_name_resolves_only_among_the_task_s_networks(name, tmp_path):
    (tmp_path / "config.json").write_text(json.dumps({"textsiege_network": name}))
    with pytest.raises(ModelError) as refusal:
        io.load(tmp_path, networks=DATA["tagging"][0].models.networks())
    assert refusal.value.code == "model-of-another-task"
