"""LOVE's reading of a text, and what each mimic computes and learns."""

import math
import random
from functools import partial
from itertools import chain, product
from string import ascii_lowercase
from zlib import crc32

import pytest
import torch
from rapidfuzz.distance import DamerauLevenshtein
from torch.nn.functional import normalize
from torch.testing import assert_close

from support.steps import new_classifier
from textsiege.core.spelling import repairs_of
from textsiege.core.typos import any_edit, typo
from textsiege.defenders.methods import love_training
from textsiege.defenders.methods.love_mimics import (
    CLEAN_MIMICS,
    MIMIC_FILE,
    AttentionMimic,
    NgramMimic,
    _hash,
    load_mimic,
    spellings,
)
from textsiege.defenders.methods.love_training import contrastive_loss, hard_negatives, train_mimic
from textsiege.defenders.snapshots import Snapshots
from textsiege.victims.transformer.loading import from_backbone
from textsiege.victims.transformer.tokens import whole_words


@pytest.fixture
def loved(backbone):
    classifier = new_classifier(backbone)
    classifier.mimic = AttentionMimic(len(classifier.tokenizer) + 1, 16, row_length=3.0).double()
    return classifier


@pytest.mark.parametrize("text", ["the film is good.", ("the film is good.", "the plot is dull")])
def test_one_piece_words_give_the_logits_of_the_model_alone(text, loved, backbone):
    assert_close(loved.logits([text]), new_classifier(backbone).logits([text]))


def test_each_misspelt_or_unknown_word_takes_one_position(loved):
    batch = loved.batch(loved.read(["the fiml is GOOOD 好", "the film"]))
    assert batch.mask.sum(dim=1).tolist() == [5 + 2, 2 + 2]
    assert batch.spelled == [(0, 2, "fiml"), (0, 4, "goood"), (0, 5, "好")]
    assert loved.embed(batch)[0, [2, 4, 5]].norm(dim=1).tolist() == pytest.approx([3.0] * 3)


def test_truncation_follows_merging_and_keeps_the_special_tokens(loved):
    loved.max_length = 10
    [row] = loved.read([("the" + " fiml" * 20, "the plto")])
    special = loved.tokenizer.num_special_tokens_to_add(pair=True)
    assert (len(row.ids), row.ids[-1]) == (10, loved.tokenizer.sep_token_id)
    assert [word for _, word in row.spelled] == ["fiml"] * (7 - special) + ["plto"]


def test_a_words_vector_does_not_depend_on_its_batch(loved):
    spelled = spellings(["fiml", "extraordinarily"], loved.tokenizer)
    assert_close(loved.mimic.eval()(spelled)[0], loved.mimic(spelled[:1])[0])


def test_whole_words_leave_out_pieces_and_symbols(loved):
    words = whole_words(loved.tokenizer)
    assert loved.tokenizer.decode([words["film"]]).strip() == "film"
    assert all(word.isalpha() for word in words)


def test_the_input_is_characters_then_subwords(pretrained):
    tokenizer = from_backbone(pretrained, ("a", "b"), 16).tokenizer
    [ids] = spellings(["Bec0me"], tokenizer)
    tokens = [tokenizer.convert_ids_to_tokens(i) if i < len(tokenizer) else "[SUB]" for i in ids]
    assert " ".join(tokens) == "[CLS] b e c 0 m e [SUB] be ##c ##0 ##me [SEP]"


def test_the_loss_by_hand():
    vectors = torch.eye(2).double()  # each has its partner at cosine 1, and two others at 0
    expected = math.log(1 + 2 * math.exp(-1 / 0.07))
    assert float(contrastive_loss(vectors, vectors)) == pytest.approx(expected)


def test_hard_negatives_look_alike_and_mean_something_else():
    rows = torch.tensor([[1.0, 0.0], [1.0, 0.0], [-1.0, 0.0], [-1.0, 0.0]])
    assert hard_negatives(["house", "houses", "horse", "zebra"], rows)[0] == [2]


def test_a_typo_is_at_most_one_edit():
    rng = random.Random(0)
    distances = [DamerauLevenshtein.distance("keyboard", typo("keyboard", rng)) for _ in range(300)]
    assert set(distances) == {1}


def test_any_edit_reaches_every_spelling_one_edit_away():
    rng = random.Random(0)
    spelt = map("".join, chain(*(product(ascii_lowercase, repeat=size) for size in (1, 2, 3))))
    near = {each for each in spelt if DamerauLevenshtein.distance("ab", each) <= 1}
    assert {any_edit("ab", rng) for _ in range(5_000)} == near


def test_after_training_a_fresh_typo_finds_its_word(pretrained, monkeypatch):
    backbone = from_backbone(pretrained, ("a", "b"), 16)
    long_words = [item for item in whole_words(backbone.tokenizer).items() if len(item[0]) > 5]
    words = dict(long_words[:128])
    monkeypatch.setattr(love_training, "whole_words", lambda *_: words)
    mimic = train_mimic("love", 50, backbone.tokenizer, backbone.table, lambda *_: None)
    rng = random.Random(99)
    rows = normalize(backbone.table[list(words.values())])

    def share_in_top_five(spelled):
        nearest = (mimic.vectors(spelled, backbone.tokenizer) @ rows.T).topk(5).indices
        return (nearest == torch.arange(128).unsqueeze(1)).any(dim=1).float().mean()

    assert share_in_top_five([typo(word, rng) for word in words]) > 0.35  # chance is 0.04
    assert share_in_top_five(list(words)) > 0.45


@pytest.fixture
def plain(pretrained):
    return from_backbone(pretrained, ("a", "b"), 16)


@pytest.fixture
def words(plain, monkeypatch):
    chosen = dict([item for item in whole_words(plain.tokenizer).items() if len(item[0]) > 5][:600])
    monkeypatch.setattr(love_training, "whole_words", lambda *_: chosen)
    return chosen


def test_an_ngram_vector_by_hand():
    mimic = NgramMimic(50, 4, row_length=3.0)
    table = mimic.ngrams.weight.data.normal_()
    rows = [table[crc32(ngram) % 50] for ngram in (b"<ab", b"ab>", b"<ab>")]
    expected = 3 * normalize(1 + sum(rows) / 3**0.5, dim=0)
    torch.testing.assert_close(mimic.vectors(["", "Ab", "\ud800 other"], None)[1], expected)


def test_the_ngram_mimic_restores_fresh_typos_and_is_stored_whole(plain, words, tmp_path):
    trained = train_mimic("ngrams", 30, plain.tokenizer, plain.table, lambda *_: None)
    trained.save(tmp_path / MIMIC_FILE)
    rng = random.Random(99)
    typos = [typo(word, rng) for word in words]
    vectors = load_mimic(tmp_path).vectors(typos, None)
    nearest = (vectors @ normalize(plain.table[list(words.values())]).T).argmax(dim=1)
    assert (nearest == torch.arange(len(words))).float().mean() > 0.7
    assert torch.equal(vectors, torch.cat([trained.vectors([each], None) for each in typos]))


def test_a_mimic_of_typos_leaves_those_that_it_cannot_place_to_the_tokenizer(
    plain, words, tmp_path
):
    training = partial(train_mimic, "ngrams", 30, plain.tokenizer, plain.table, lambda *_: None)
    training(only_typos=True).save(tmp_path / MIMIC_FILE)
    mimic = load_mimic(tmp_path)
    rng = random.Random(99)
    typos = {any_edit(word, rng): word for word in words for _ in range(3)}
    typos = {typed: word for typed, word in typos.items() if repairs_of(typed) == (word,)}
    rows = normalize(plain.table[list(words.values())])
    nearest = (mimic.vectors([*typos], None) @ rows.T).argmax(dim=1)
    is_right = torch.tensor(
        [[*words][n] == w for n, w in zip(nearest, typos.values(), strict=True)]
    )
    is_embedded = torch.tensor([mimic.reading(typed) is None for typed in typos])
    assert is_right[is_embedded].float().mean() > is_right[~is_embedded].float().mean() + 0.1
    assert is_embedded.float().mean() > 0.5


def test_a_stopped_training_resumes_to_the_same_weights(plain, words, tmp_path):
    def stop(done, total):
        if done == 4:
            raise KeyboardInterrupt

    training = partial(train_mimic, "ngrams", 3, plain.tokenizer, plain.table[:, :8])
    with pytest.raises(KeyboardInterrupt):
        training(stop, Snapshots(tmp_path / "state", always=True))
    updates = []
    resumed = training(lambda done, _: updates.append(done), Snapshots(tmp_path / "state"))
    assert updates == [5, 6, 7, 8, 9]
    assert torch.equal(resumed.ngrams.weight, training(lambda *_: None).ngrams.weight)


WORDS = ["".join(random.Random(n).choices(ascii_lowercase, k=4 + n % 5)) for n in range(50)]
TARGETS = normalize(torch.randn(50, 16, generator=torch.Generator().manual_seed(0)))


def trained(kind, epochs, count=50):
    vocabulary = {word: row for row, word in enumerate(WORDS[:count])}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(love_training, "whole_words", lambda *_: vocabulary)
        return train_mimic(kind, epochs, None, TARGETS, lambda *_: None)


@pytest.mark.parametrize("name", CLEAN_MIMICS)
def test_a_baseline_mimic_overfits_50_words_whatever_their_batch(name, tmp_path):
    trained(name, 150).save(tmp_path / MIMIC_FILE)
    mimic = load_mimic(tmp_path)
    units = mimic.units([*WORDS, "éé"], None)
    assert (units[:50].float() * TARGETS).sum(dim=1).min() > 0.9
    assert not units[50].any()
    assert torch.equal(mimic.units([WORDS[3].upper()], None)[0], units[3])


def test_bos_takes_the_published_step():
    rows = trained("bos", 1, count=1).substrings.weight
    torch.testing.assert_close(rows, TARGETS[:1].expand_as(rows) / 16)


def test_a_hash_is_the_same_in_every_release():
    assert _hash("<ab") == 4299732007486349
