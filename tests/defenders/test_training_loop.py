"""The training loop: every method trains, reloads and resumes."""

import json
import math
import random
from dataclasses import dataclass
from functools import partial

import msgspec
import numpy as np
import pytest
import torch
from torch.testing import assert_close
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from support.reviews import SYNONYMS, reviews
from support.steps import new_classifier
from textsiege.core.errors import ModelError
from textsiege.defenders import model_io as io
from textsiege.defenders import snapshots
from textsiege.defenders.base import Baseline, CustomNetworkDefender, LabelledTexts, Training
from textsiege.defenders.composition import compose, parts_of
from textsiege.defenders.methods.ada import TEXTS_FILE, AdversarialTexts
from textsiege.defenders.methods.adversarial_training import FreeAT, FreeLB
from textsiege.defenders.methods.edit_training import EDITS_FILE, AllowedEdits, EditTable
from textsiege.defenders.methods.filters import Filter
from textsiege.defenders.methods.losses import Flooding, LabelSmoothing, Temperature
from textsiege.defenders.methods.love import LOVE, MimicTraining
from textsiege.defenders.methods.love_mimics import MIMIC_FILE, load_mimic
from textsiege.defenders.methods.love_training import train_mimic
from textsiege.defenders.methods.sent import PROBABILITIES_FILE, NegativeRound
from textsiege.defenders.methods.smoothing import SAFER
from textsiege.defenders.methods.stabilizer import Stabilizer
from textsiege.defenders.methods.synonyms import SYNONYMS_FILE, SynonymTable
from textsiege.defenders.snapshots import Snapshots
from textsiege.defenders.training_loop import train
from textsiege.tasks.classification.task import Classification
from textsiege.tasks.defender_kinds import DEFENDERS
from textsiege.victims.transformer.loading import from_backbone

SINGLES = LabelledTexts(*zip(*reviews(32), strict=True))
PAIRS = LabelledTexts([(text, "the fiml") for text in SINGLES.texts], SINGLES.labels)
UNTRAINED = ("checkpoint", "stabilizer-transfer", "http", "prompt", "zero-shot")
METHODS = [
    method()
    for kind, method in DEFENDERS.items()
    if kind not in (*UNTRAINED, "names-only", "no-names")
    and not issubclass(method, CustomNetworkDefender | Filter)
]
METHODS += [Stabilizer(variant="freelb"), compose([LOVE(), FreeLB(steps=2), LabelSmoothing()])]
METHODS.append(compose([SAFER(), FreeAT(), Temperature(), Flooding(level=0.7)]))
DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.cuda)]


def fit(method, backbone, examples=SINGLES, epochs=1, rate=3e-3, batching="packed", **options):
    training = Training(
        str(backbone), epochs=epochs, batch_size=16, learning_rate=rate, batching=batching
    )
    options = {"seed": 0, "validation": examples} | options
    return train(method, training, task=Classification(("no", "yes")), examples=examples, **options)


def prerequisite(method, backbone, folder, device="cpu"):
    needed = next(filter(None, (part.needs() for part in parts_of(method))), None)
    if isinstance(needed, MimicTraining):
        plain = from_backbone(backbone, ("no", "yes"), 64).to(device)
        training = partial(train_mimic, "love", 1, only_typos=needed.only_typos)
        mimic = training(plain.tokenizer, plain.table, lambda *_: None)
        mimic.save(folder / MIMIC_FILE)
    elif isinstance(needed, EditTable):
        allowed = AllowedEdits(SYNONYMS, {"the"}, 0, {}, {}, [])
        (folder / EDITS_FILE).write_bytes(msgspec.json.encode(allowed))
    elif isinstance(needed, SynonymTable):
        (folder / SYNONYMS_FILE).write_text(json.dumps(SYNONYMS))
    elif isinstance(needed, AdversarialTexts):
        (folder / TEXTS_FILE).write_text("[]")
    elif isinstance(needed, NegativeRound):
        np.save(folder / PROBABILITIES_FILE, np.full((len(SINGLES.texts), 2), 0.5))
    elif needed is not None:
        io.save(fit(needed, backbone)[0], folder)
    return folder


def weights(module):
    return torch.cat([each.flatten() for each in module.parameters()])


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    ("family", "examples", "batching"),
    [("bert", PAIRS, "by-length"), ("roberta", PAIRS, "packed"), ("distilbert", SINGLES, "packed")],
    ids=["bert", "roberta", "distilbert"],
)
@pytest.mark.parametrize("method", METHODS, ids=repr)
def test_every_defender_trains_and_reloads(
    method, family, examples, batching, device, backbones, tmp_path
):
    needed = prerequisite(method, backbones[family], tmp_path, device)
    trained, _ = fit(
        method, backbones[family], examples, batching=batching, needed=needed, device=device
    )
    io.save(trained, tmp_path / "saved")
    logits = trained.logits(examples.texts)
    assert trained.table.device.type == device
    assert_close(io.load(tmp_path / "saved").logits(examples.texts), logits, atol=1e-4, rtol=0)
    assert_close(trained.logits(examples.texts), logits)  # no noise or dropout at test time


def test_the_baseline_overfits_32_examples(backbone):
    _, summary = fit(Baseline(), backbone, epochs=40, rate=1e-2)
    assert max(summary["validation_accuracy"]) == 100


def test_the_seed_decides_the_weights(backbone):
    first, again, other = (weights(fit(FreeLB(), backbone, seed=s)[0]) for s in (3, 3, 4))
    assert torch.equal(first, again)
    assert not torch.equal(first, other)


def test_the_best_validation_epoch_is_kept(backbones):
    contrary = LabelledTexts(SINGLES.texts, [1 - label for label in SINGLES.labels])
    trained, summary = fit(Baseline(), backbones["bert"], epochs=60, rate=1e-2, validation=contrary)
    accuracy = 100 * np.mean(trained.logits(contrary.texts).argmax(axis=1) == contrary.labels)
    assert accuracy == max(summary["validation_accuracy"]) > summary["validation_accuracy"][-1]


def test_there_is_one_update_for_each_batch(backbones):
    updates = []
    fit(FreeLB(steps=3), backbones["bert"], epochs=2, progress=lambda *step: updates.append(step))
    assert updates == [(1, 4), (2, 4), (3, 4), (4, 4)]


def test_freeat_makes_the_baselines_updates_from_fewer_epochs(backbones):
    updates = []
    _, summary = fit(FreeAT(), backbones["bert"], epochs=4, progress=lambda *at: updates.append(at))
    assert updates == [(2, 8), (4, 8), (6, 8), (8, 8)]  # the schedule ends at the last
    assert len(summary["validation_accuracy"]) == 2


@pytest.mark.parametrize(
    "method",
    [
        FreeAT(steps=1, sigma=0),
        DEFENDERS["ada"](share=0),
        DEFENDERS["ranmask"](mask_rate=0),
        SAFER(set_size=1),
        Flooding(level=0),
        LabelSmoothing(amount=0),
        Temperature(temperature=1),
    ],
    ids=repr,
)
def test_switched_off_a_method_trains_the_baselines_weights(
    method, backbones, tmp_path, monkeypatch
):
    monkeypatch.setattr(
        FreeAT, "start", lambda _, step: step.zero_delta()
    )  # so dropout draws alike
    needed = prerequisite(method, backbones["bert"], tmp_path)
    trained, _ = fit(method, backbones["bert"], epochs=2, needed=needed)
    assert_close(weights(trained), weights(fit(Baseline(), backbones["bert"], epochs=2)[0]))


def test_ada_trains_on_the_added_texts_under_their_labels(backbones, tmp_path):
    (tmp_path / TEXTS_FILE).write_text(json.dumps([[["a plot", "a cast"], 1]]))
    trained, _ = fit(DEFENDERS["ada"](), backbones["bert"], PAIRS, needed=tmp_path)
    longer = LabelledTexts([*PAIRS.texts, ("a plot", "a cast")], [*PAIRS.labels, 1])
    assert torch.equal(weights(trained), weights(fit(Baseline(), backbones["bert"], longer)[0]))


def test_flooding_holds_the_loss_near_its_level_and_keeps_the_last_epoch(backbones):
    contrary = LabelledTexts(SINGLES.texts, [1 - label for label in SINGLES.labels])
    options = {"epochs": 60, "rate": 1e-2, "validation": contrary}
    trained, summary = fit(Flooding(level=0.4), backbones["bert"], **options)
    logits = torch.from_numpy(trained.logits(SINGLES.texts))
    loss = torch.nn.functional.cross_entropy(logits, torch.tensor(SINGLES.labels))
    assert float(loss) == pytest.approx(0.4, abs=0.15)
    assert summary["kept_epoch"] == 60
    assert 0.1 < summary["flooded_share"] < 0.9


def test_a_loss_that_a_plug_in_never_reaches_is_an_error(backbones):
    class OwnLoss(Baseline):
        def train_step(self, step):
            torch.nn.functional.cross_entropy(step.logits(), step.labels).backward()

    with pytest.raises(ValueError, match="has no effect"):
        fit(compose([OwnLoss(), LabelSmoothing()]), backbones["bert"])


def test_rsmi_chooses_its_epoch_on_masked_and_noisy_passes(backbones):
    options = {"epochs": 15, "rate": 1e-2}
    trained, summary = fit(DEFENDERS["rsmi"](noise=30), backbones["bert"], **options)
    plain = 100 * np.mean(trained.logits(SINGLES.texts).argmax(axis=1) == SINGLES.labels)
    assert max(summary["validation_accuracy"]) != plain


def test_where_rsmi_draws_its_noise_changes_no_training(backbones):
    methods = (DEFENDERS["rsmi"](noise=30, noise_on_device=each) for each in (True, False))
    first, second = (fit(method, backbones["bert"], epochs=3)[1] for method in methods)
    assert first == second


def test_stabilizer_leaves_the_victim_bit_identical(backbone, tmp_path):
    needed = prerequisite(Stabilizer(), backbone, tmp_path)
    slow, fast = (
        fit(Stabilizer(learning_rate=r), backbone, needed=needed)[0] for r in (1e-4, 1e-2)
    )
    assert torch.equal(weights(fast.model), weights(io.load(needed).model))
    assert not torch.equal(weights(fast.prefix), weights(slow.prefix))


def test_love_freezes_the_mimic_and_the_word_embeddings(backbone, tmp_path):
    love = LOVE(freeze_embeddings=True)
    trained, _ = fit(love, backbone, PAIRS, needed=prerequisite(love, backbone, tmp_path))
    mimic = load_mimic(tmp_path)
    assert torch.equal(trained.table, new_classifier(backbone).table.float())
    assert torch.equal(weights(trained.mimic), weights(mimic))


@pytest.mark.parametrize("method", [Baseline(), Temperature()], ids=repr)
@pytest.mark.parametrize("examples", [SINGLES, PAIRS], ids=["single", "pair"])
def test_a_saved_model_scores_the_same_in_plain_transformers(method, examples, backbone, tmp_path):
    trained, _ = fit(method, backbone, examples)
    before = trained.logits(examples.texts)
    io.save(trained, tmp_path)
    model = AutoModelForSequenceClassification.from_pretrained(tmp_path)
    inputs = AutoTokenizer.from_pretrained(tmp_path)(
        list(examples.texts), padding=True, return_tensors="pt"
    )
    expected = model(**inputs).logits.detach().numpy()
    np.testing.assert_allclose(before, expected, atol=1e-5)


def test_texts_with_the_same_tokens_tie_exactly_across_batches(victim):
    seen = {}
    alone = victim.logits(["a good film"], seen)
    among_others = victim.logits(["A GOOD  FILM", *SINGLES.texts], seen)
    assert np.array_equal(alone[0], among_others[0])


def test_logits_that_are_not_finite_are_an_error(backbones):
    broken = new_classifier(backbones["bert"])
    broken.model.classifier.bias.data.fill_(torch.nan)
    with pytest.raises(FloatingPointError):
        broken.logits(["the film"])


def test_a_backbone_is_not_taken_for_a_classifier(backbone):
    with pytest.raises(ModelError) as refusal:
        io.load(backbone)
    assert refusal.value.code == "untrained-model"


class Stop(Exception):
    pass


def stopping_at(update):
    def progress(done, _):
        if done >= update:
            raise Stop

    return progress


@pytest.fixture
def snapshot(tmp_path, monkeypatch):
    monkeypatch.setattr(snapshots, "MIN_SECONDS_APART", 0)
    monkeypatch.setattr(snapshots, "MAX_TIME_SHARE", math.inf)
    return tmp_path / "snapshot"


@dataclass(frozen=True)
class Dice(Baseline):
    """Draws from every global generator, and keeps odd values between steps."""

    def train_step(self, step):
        pair, array = step.state.get(7, ((1, None), np.zeros(2, np.float32)))
        step.state[7] = (pair[0] + random.random(), None), array + np.random.rand(2)
        (step.loss() * (pair[0] + float(array.sum()))).backward()


@pytest.mark.parametrize("method", [*METHODS, Dice()], ids=repr)
def test_a_stopped_training_resumes_to_the_same_weights(method, backbones, tmp_path, snapshot):
    options = {"epochs": 3, "needed": prerequisite(method, backbones["bert"], tmp_path)}
    whole, summary = fit(method, backbones["bert"], PAIRS, **options)
    for update in (1, 4):  # within an epoch, and at the end of one
        with pytest.raises(Stop):
            stop = stopping_at(update)
            fit(
                method,
                backbones["bert"],
                PAIRS,
                snapshots=Snapshots(snapshot),
                progress=stop,
                **options,
            )
    done = []
    options |= {"snapshots": Snapshots(snapshot), "progress": lambda at, _: done.append(at)}
    resumed, resumed_summary = fit(method, backbones["bert"], PAIRS, **options)
    assert done in ([5, 6], [6, 8])  # FreeAT makes two updates a batch
    assert torch.equal(weights(resumed), weights(whole))
    assert resumed_summary == summary


def test_a_stopped_mimic_resumes_to_the_same_weights(backbones, snapshot):
    plain, done = from_backbone(backbones["roberta"], ("no", "yes"), 64), []
    training = partial(train_mimic, "love", 4, plain.tokenizer, plain.table)
    with pytest.raises(Stop):
        training(stopping_at(2), Snapshots(snapshot))
    resumed = training(lambda at, _: done.append(at), Snapshots(snapshot))
    assert done[0] == 3
    assert torch.equal(weights(resumed), weights(training(lambda *_: None)))


def test_a_damaged_snapshot_only_costs_time(backbones, snapshot):
    with pytest.raises(Stop):
        fit(Baseline(), backbones["bert"], snapshots=Snapshots(snapshot), progress=stopping_at(1))
    snapshot.write_bytes(snapshot.read_bytes()[:-100])
    again, _ = fit(Baseline(), backbones["bert"], snapshots=Snapshots(snapshot))
    assert torch.equal(weights(again), weights(fit(Baseline(), backbones["bert"])[0]))


@pytest.mark.parametrize("device", DEVICES)
def test_a_snapshot_and_the_gradient_s_gains_work_on_each_device(device, backbones, snapshot):
    train_on_device = partial(fit, DEFENDERS["tavat"](), backbones["bert"], device=device)
    with pytest.raises(Stop):
        train_on_device(snapshots=Snapshots(snapshot), progress=stopping_at(1))
    (resumed, _), (whole, _) = train_on_device(snapshots=Snapshots(snapshot)), train_on_device()
    texts = list(SINGLES.texts)
    assert_close(resumed.logits(texts), whole.logits(texts), atol=1e-3, rtol=0)
    gains = [each.gains(texts[0], texts[1:], 0) for each in (resumed, whole.cpu())]
    assert_close(*gains, atol=1e-2, rtol=0)
