import math
import random

import pytest
import torch
from rapidfuzz.distance import DamerauLevenshtein
from torch.nn.functional import normalize
from torch.testing import assert_close

from support.steps import new_classifier
from textsiege.core.typos import typo
from textsiege.defenders import model_io as io
from textsiege.defenders.methods import love_training as mimic_training
from textsiege.defenders.methods.love_mimics import AttentionMimic, spellings
from textsiege.defenders.methods.love_training import contrastive_loss, hard_negatives, train_mimic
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
    tokenizer = io.from_backbone(pretrained, ("a", "b"), 16).tokenizer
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


def test_after_training_a_fresh_typo_finds_its_word(pretrained, monkeypatch):
    backbone = io.from_backbone(pretrained, ("a", "b"), 16)
    long_words = [item for item in whole_words(backbone.tokenizer).items() if len(item[0]) > 5]
    words = dict(long_words[:512])
    monkeypatch.setattr(mimic_training, "whole_words", lambda *_: words)
    mimic = train_mimic(40, backbone.tokenizer, backbone.table, lambda *_: None)
    rng = random.Random(99)
    rows = normalize(backbone.table[list(words.values())])

    def share_in_top_five(spelled):
        nearest = (mimic.vectors(spelled, backbone.tokenizer) @ rows.T).topk(5).indices
        return (nearest == torch.arange(512).unsqueeze(1)).any(dim=1).float().mean()

    assert share_in_top_five([typo(word, rng) for word in words]) > 0.7  # chance is 0.01
    assert share_in_top_five(list(words)) > 0.8
