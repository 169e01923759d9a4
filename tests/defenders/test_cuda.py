"""A GPU gives the CPU's answers, with few copies. The copies are counted on the pretend one."""

from contextlib import nullcontext

import numpy as np
import pytest
import torch
from scipy import stats
from torch.nn.attention import SDPBackend, sdpa_kernel

from support.reviews import SYNONYMS, reviews
from support.steps import new_classifier, new_step
from textsiege.core.errors import is_out_of_memory, is_system_error
from textsiege.core.victim import Draw
from textsiege.defenders.base import LabelledTexts, Training
from textsiege.defenders.methods import rsmi
from textsiege.defenders.methods.adversarial_training import FreeLB
from textsiege.defenders.methods.dne import DNE
from textsiege.defenders.methods.rsmi import RSMI
from textsiege.defenders.methods.synonyms import Synonyms
from textsiege.defenders.training_loop import train
from textsiege.tasks.classification.task import Classification
from textsiege.victims.randomised import COPIES_AT_ONCE, SmoothedVictim
from textsiege.victims.seeding import deterministic_kernels
from textsiege.victims.transformer.batching import TokenBudget
from textsiege.victims.transformer.gradients import saliencies
from textsiege.victims.transformer.precision import low_precision_copy
from textsiege.victims.transformer.tokens import Tokens

TEXTS = [text for text, _ in reviews(100)]
DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.cuda)]
RANDOMISED = [DNE(), RSMI(noise_on_device=False), RSMI()]
CPU = torch.device("cpu")


def on(device, backbone):
    classifier = new_classifier(backbone).float().to(device)
    classifier.synonyms = Synonyms(SYNONYMS, classifier.tokenizer)
    return classifier


def counted(gpu, work):
    gpu.counts.clear()
    work()
    return gpu.counts.copy()


@pytest.mark.cuda
@pytest.mark.parametrize("defender", RANDOMISED, ids=repr)
def test_a_seed_gives_the_cpu_s_draws_so_that_either_can_verify(defender, backbone):
    asked = [Draw(text, number % 3, number > 7) for number, text in enumerate(TEXTS[:12])]
    found, expected = (
        SmoothedVictim(defender, on(device, backbone)).drawn(asked) for device in ("cuda", "cpu")
    )
    assert found == pytest.approx(expected, abs=1e-4)


@pytest.mark.cuda
def test_gains_and_saliencies_are_the_cpu_s(backbone):
    gpu, cpu = on("cuda", backbone), on("cpu", backbone)
    assert gpu.gains(TEXTS[0], TEXTS, 1) == pytest.approx(cpu.gains(TEXTS[0], TEXTS, 1), abs=1e-3)
    rows = cpu.read(TEXTS[:12])
    for found, expected in zip(saliencies(gpu, rows), saliencies(cpu, rows), strict=True):
        assert found == pytest.approx(expected, rel=1e-2)


@pytest.mark.cuda
def test_with_deterministic_kernels_a_training_repeats(backbone):
    examples = LabelledTexts(*zip(*reviews(32), strict=True))
    options = {"examples": examples, "validation": examples, "seed": 0, "device": "cuda"}
    training, task = Training(str(backbone), epochs=1, batch_size=16), Classification(("a", "b"))
    with deterministic_kernels():
        torch.use_deterministic_algorithms(True)  # under `warn_only`, CUDA's attention only warns
        first, again = (train(FreeLB(), training, task=task, **options)[0] for _ in range(2))
    assert all(map(torch.equal, first.parameters(), again.parameters()))
    assert not torch.are_deterministic_algorithms_enabled()


@pytest.mark.parametrize("defender", RANDOMISED, ids=repr)
def test_more_questions_take_no_more_copies(defender, backbones, pretend_gpu):
    victim = SmoothedVictim(defender, on("cuda", backbones["bert"]))
    asked = [Draw(text, seed, False) for seed, text in enumerate(TEXTS[:60])]
    few = counted(pretend_gpu, lambda: victim.drawn(asked[:8]))
    many = counted(pretend_gpu, lambda: victim.drawn(asked))
    assert many["copies to the device"] == few["copies to the device"]
    assert many["copies to the host"] == few["copies to the host"] <= 3


def test_the_copies_in_memory_stay_bounded(backbones, pretend_gpu, monkeypatch):
    copies = []

    def noting(defender, _, asked):
        copies.append(sum(defender.draws if each.deployed else 10 for each in asked))
        return [np.array([1.0, each.seed + 1]) for each in asked], 0

    monkeypatch.setattr(RSMI, "probabilities", noting)
    asked = [Draw("a", seed, seed % 7 == 0) for seed in range(500)]
    found = SmoothedVictim(RSMI(), on("cuda", backbones["bert"])).drawn(asked)
    assert np.exp(found[:, 1]) == pytest.approx(np.arange(1, 501))
    assert COPIES_AT_ONCE - 50 < min(copies[:-1]) <= max(copies) <= COPIES_AT_ONCE


def test_rsmi_sends_a_seed_s_noise_once_or_not_at_all(backbones, pretend_gpu):
    classifier = on("cuda", backbones["bert"])
    rows = [Tokens([5] * 20, [0] * 20, noise_seed=(7, 0))] * 30
    sent = [
        counted(pretend_gpu, lambda each=each: each._noise(classifier, 0, rows))
        for each in RANDOMISED[1:]
    ]
    places, numbers, states = 30 * 20 * 8, 20 * 16 * 4, 20 * 8
    assert [each["bytes to the device"] - places for each in sent] == [numbers, states]


def test_the_gradient_s_gains_copy_only_the_changed_tokens(backbones, pretend_gpu):
    classifier, text = on("cuda", backbones["bert"]), "the film is good and the cast seems clever"
    others = [text.replace("good", "bad")] * 300
    counts = counted(pretend_gpu, lambda: classifier.gains(text, others, 1))
    assert counts["bytes to the host"] < 1.1 * len(others) * classifier.table[0].nbytes
    few = counted(pretend_gpu, lambda: classifier.gains(text, others[:2], 1))
    assert counts["copies to the host"] == few["copies to the host"]


def test_a_step_of_dne_copies_only_its_ids_to_the_host(backbones, pretend_gpu):
    step = new_step(on("cuda", backbones["bert"]))
    step.labels = step.labels.cuda()
    passes = counted(pretend_gpu, lambda: [step.logits(step.zero_delta()) for _ in range(4)])
    own = counted(pretend_gpu, lambda: DNE(steps=3).train_step(step)) - passes
    assert (own["copies to the host"], own["bytes to the host"]) == (1, step.batch.ids.nbytes)


def test_rsmi_s_noise_is_numpy_s_if_drawn_on_the_host(backbones):
    lengths = {(7, 0): (3, 5), (7, 1): (4,)}
    rows = [Tokens([5] * n, [], noise_seed=seed) for seed, own in lengths.items() for n in own]
    expected = [
        np.random.default_rng([*row.noise_seed, 3, 1]).standard_normal((len(row.ids), 16), "f4")
        for row in rows
    ]
    found = RSMI(noise=2, noise_on_device=False)._noise(on("cpu", backbones["bert"]), 3, rows)
    assert np.array_equal(found, 2 * np.concatenate(expected))


def splitmix64(state):
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        state = (state ^ state >> shift) * factor % 2**64
    return state ^ state >> 31


@pytest.mark.parametrize("device", DEVICES)
def test_a_device_s_noise_is_splitmix64_s(device):
    stride = 0x9E3779B97F4A7C15
    assert splitmix64(stride) == 0xE220A8397B1DCDAF  # its published first output for seed 0
    lengths, expected = {(7, 0): 3, (2**32 - 1, 1): 5}, []
    for seed, length in lengths.items():
        states = ((rsmi._first_state(seed) + n * stride) % 2**64 for n in range(length * 4))
        expected += [((splitmix64(state) >> 40 ^ 2**23) + 0.5) / 2**24 for state in states]
    found = rsmi.device_noise(lengths, 4, torch.device(device))
    assert found.cpu().flatten().tolist() == pytest.approx(stats.norm.ppf(expected), abs=1e-5)


def test_a_device_s_noise_is_normal_and_independent():
    drawn = rsmi.device_noise({(7, draw): 40 for draw in range(40)}, 40, CPU).numpy()
    assert stats.kstest(drawn.ravel(), "norm").pvalue > 0.01
    for axis in range(3):  # seeds, positions and columns
        series = np.moveaxis(drawn.reshape(40, 40, 40), axis, 0).reshape(40, -1)
        assert np.abs(np.corrcoef(series) - np.eye(40)).max() < 4.5 / 40


@pytest.mark.parametrize("packs", [True, False])
def test_attention_in_bfloat16_is_kept_from_cudnn(packs, backbones, pretend_gpu):
    classifier, allowed = low_precision_copy(on("cuda", backbones["bert"]), "bfloat16"), []
    classifier.may_pack = packs
    classifier.model.bert.encoder.layer[0].attention.self.query.register_forward_hook(
        lambda *call: allowed.append((call[2].dtype, torch.backends.cuda.cudnn_sdp_enabled()))
    )
    with sdpa_kernel([SDPBackend.CUDNN_ATTENTION, SDPBackend.MATH]):
        classifier.logits(TEXTS[:4])
        assert torch.backends.cuda.cudnn_sdp_enabled()
    assert set(allowed) == {(torch.bfloat16, False)}


OUT_OF_MEMORY = [
    "CUDA out of memory. Tried to allocate 20.00 MiB",
    "CUDA error: out of memory\nCUDA kernel errors might be asynchronously reported",
    "CUDA driver error: out of memory",
    "HIP out of memory. Tried to allocate 20.00 MiB",
    "CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`",
    "CUDA error: CUBLAS_STATUS_NOT_INITIALIZED when calling `cublasCreate(handle)`",
    "cuDNN error: CUDNN_STATUS_ALLOC_FAILED",
    "cuDNN error: CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED",
    "Invalid buffer size: 14.00 GB",
    "std::bad_alloc",
]
BROKEN = ["CUDA error: device-side assert triggered", "cuDNN error: CUDNN_STATUS_EXECUTION_FAILED"]


@pytest.mark.parametrize("message", OUT_OF_MEMORY + BROKEN)
def test_only_a_lack_of_memory_halves_the_batch(message, monkeypatch):
    events = []
    monkeypatch.setattr(torch.cuda, "empty_cache", lambda: events.append("emptied"))

    def run(rows):
        events.append(len(rows))
        if len(rows) > 2:
            raise RuntimeError(message)

    with pytest.raises(RuntimeError) if message in BROKEN else nullcontext():
        list(TokenBudget().batches([Tokens([1], [0])] * 4, run, torch.device("cuda")))
    assert events == ([4] if message in BROKEN else [4, "emptied", 2, 2])
    assert is_system_error(RuntimeError(message))


def test_an_error_that_quotes_a_text_is_not_the_machine_s():
    assert not is_system_error(RuntimeError("cannot read 'it fades out of memory'"))
    assert is_out_of_memory(type("ResourceExhaustedError", (Exception,), {})())
