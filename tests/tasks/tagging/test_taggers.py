"""Each tagging network against a plain way to the same answer."""

import random

import numpy as np
import pytest
import torch

from support.sentences import TYPES, by_seqeval, plain_tags, random_sentences
from textsiege.defenders import model_io as io
from textsiege.tasks.tagging.entities import Entity, as_answer
from textsiege.tasks.tagging.lstm import LstmTagger, TeacherStudentTagger, max_marginals
from textsiege.tasks.tagging.networks import TransformerTagger, windows
from textsiege.tasks.tagging.pointer import PointerTagger, as_choices, from_choices
from textsiege.victims.transformer.loading import from_backbone

TEXTS = ["Ada Lovelace sailed to Oslo .", "U.S. all-rounder Ladki", "the sea , the sea"]


@pytest.fixture
def tagger(pretrained):
    torch.manual_seed(0)
    return from_backbone(pretrained, TYPES, 64, head=TransformerTagger).eval()


@pytest.mark.parametrize("packs", [True, False])
def test_a_transformer_tags_as_plain_transformers_does(packs, tagger):
    tagger.may_pack = packs
    expected = [by_seqeval(plain_tags(tagger.model, tagger.tokenizer, text)) for text in TEXTS]
    assert [as_answer(each.entities) for each in tagger.logits(TEXTS)] == expected
    assert len(tagger.logits(["a \xa0 b"])[0].leads) == 3


@pytest.mark.parametrize("max_length", [64, 6])
def test_packed_training_gives_the_padded_logits(max_length, tagger):
    tagger.max_length = max_length
    batch = tagger.batch(tagger.read(TEXTS))
    with tagger.training_mode(packed=True, in_bfloat16=False):
        packed = tagger(batch)
    assert len(packed) == 14
    torch.testing.assert_close(packed, tagger(batch), atol=1e-5, rtol=0)


def test_windows_give_every_word_once(tagger):
    for seed in range(200):
        rng = random.Random(seed)
        words = rng.choices(["a", "Lovelace", "x-y-z-x-y-z", "sea"], k=rng.randint(1, 40))
        [row] = tagger.read([" ".join(words)])
        parts = windows(row, tagger.tokenizer, size := rng.randint(4, 30))
        assert [part.ids[at] for part in parts for at in part.firsts] == [
            row.ids[at] for at in row.firsts
        ]
        assert max(len(part.ids) for part in parts) <= size


def test_max_marginals_peak_on_viterbi_s_path():
    torch.manual_seed(0)
    crf = LstmTagger.for_data(TYPES, TEXTS, True).model.crf
    crf.transitions.data *= 20
    emissions = torch.randn(30, 7, 5)
    assert max_marginals(emissions, crf).argmax(dim=2).tolist() == crf.decode(emissions)


def test_a_student_leaves_common_words_alone_and_ignores_a_word_s_own_row():
    torch.manual_seed(0)
    teacher = LstmTagger.for_data(TYPES, [TEXTS[0], *TEXTS[2:] * 5], False)
    taught = TeacherStudentTagger.of(teacher)
    taught.model.student.join[-1].reset_parameters()
    leads = [
        [each.leads for each in model.logits([TEXTS[2], TEXTS[0]])] for model in (teacher, taught)
    ]
    assert np.array_equal(leads[0][0], leads[1][0]) and not np.allclose(leads[0][1], leads[1][1])
    batch = taught.batch(taught.read(TEXTS))
    vectors = taught.model.words(batch.ids)
    changed = taught.model.student(vectors.index_fill(1, torch.tensor([1]), 9), batch)
    is_same = (changed == taught.model.student(vectors, batch)).all(dim=-1)
    assert is_same[0].tolist() == [False, True, False, False, False, False]


def test_a_new_student_tags_as_its_teacher_does():
    teacher = LstmTagger.for_data(TYPES, [TEXTS[0], *TEXTS[2:] * 5], True)
    ours, theirs = (each.logits(TEXTS) for each in (TeacherStudentTagger.of(teacher), teacher))
    assert all(np.array_equal(a.leads, b.leads) for a, b in zip(ours, theirs, strict=True))


def test_an_entity_with_no_gap_takes_only_its_two_ends():
    entities = {Entity.at(range(1, 6), TYPES[0]), Entity.at([2], TYPES[1])}
    first_word = 1 + len(TYPES)
    choices = as_choices(entities, TYPES, by_ends=True)
    assert choices == [first_word + 1, first_word + 5, 1, first_word + 2, 2, 0]
    assert from_choices(choices, [1] * 6, TYPES, 7, by_ends=True).entities == entities


def test_entities_of_every_shape_round_trip_and_any_choices_decode():
    rng = random.Random(0)
    for words, entities in random_sentences(300, flat=False):
        choices = as_choices(entities, TYPES)
        assert from_choices(choices, [1] * len(choices), TYPES, words).entities == set(entities)
        junk = from_choices(rng.choices(range(3 + words), k=9), [1] * 9, TYPES, words)
        assert all(entity.extent.stop <= words for entity in junk.entities)


@pytest.mark.parametrize("family", ["bert", "bart", "t5"])
@torch.no_grad()
def test_cached_decoding_agrees_with_one_pass_and_after_storing(family, pretrained, tmp_path):
    from transformers import AutoConfig, AutoModel, AutoTokenizer

    torch.manual_seed(0)
    folder = pretrained
    if family != "bert":
        sizes = (
            {"encoder_layers": 1, "decoder_layers": 1} if family == "bart" else {"num_layers": 1}
        )
        config = AutoConfig.for_model(family, d_model=32, vocab_size=30_522, **sizes)
        AutoModel.from_config(config).save_pretrained(folder := tmp_path / "backbone")
        AutoTokenizer.from_pretrained(pretrained).save_pretrained(folder)
    model = PointerTagger.from_backbone(folder, TYPES, None).eval()
    model.model.marks[1] = 0
    model.model.mix[-1].weight *= 50
    rows = model.read(TEXTS)
    choices, leads = model.decode(rows)
    for row, own, own_leads in zip(rows, choices, leads, strict=True):
        batch = model.batch([row])
        best = model.scores_along(torch.tensor([own]), model(batch), batch)[0].topk(2)
        assert best.indices[:, 0].tolist() == own and len(own) > 1
        assert (best.values[:, 0] - best.values[:, 1]).tolist() == pytest.approx(
            own_leads, abs=1e-2
        )
    io.save(model, tmp_path / "saved")
    assert io.load(tmp_path / "saved", networks=[PointerTagger]).decode(rows)[0] == choices
