"""The networks that read marked spans, against plain transformers and their invariants."""

import random

import numpy as np
import pytest
import torch
from transformers import AutoModel, AutoTokenizer

from support.relations import VERBS, relation_rows
from textsiege.core.spans import marked
from textsiege.defenders import model_io as io
from textsiege.defenders.base import LabelledTexts, Training
from textsiege.defenders.methods.controls import NamesOnly, NoNames
from textsiege.tasks.classification.colake import GraphBatch, GraphModel
from textsiege.tasks.classification.graphs import ENTITY, RELATION, WORD, Graph, Node
from textsiege.tasks.classification.models import CoLAKE, Counts
from textsiege.tasks.classification.relations import EntityPair
from textsiege.tasks.classification.task import Classification
from textsiege.tasks.discovery.clusters import pair_loss
from textsiege.tasks.discovery.models import KMeans
from textsiege.tasks.discovery.task import Discovery

CLASSES = tuple(sorted(VERBS))
ROWS = list(relation_rows(24))
EXAMPLES = LabelledTexts(
    [marked(row["text"], [row["head"], row["tail"]]) for row in ROWS],
    [CLASSES.index(row["label"]) for row in ROWS],
)
TASK = Classification(CLASSES, protect=["head", "tail"], mark=True)
DISCOVERY = Discovery(protect=["head", "tail"], known=2).with_classes(CLASSES, CLASSES)


def test_what_the_controls_read():
    text = "[E2] Oslo [/E2] welcomed [E1] Ann Lee [/E1] , and ann lee stayed"
    assert NamesOnly().kept(text) == "[E1] Ann Lee [/E1] [E2] Oslo [/E2]"
    assert NoNames().kept(text) == "[E2] _ [/E2] welcomed [E1] _ [/E1] , and _ stayed"


def test_counts_by_hand():
    texts = [f"[E1] {head} [/E1] [E2] {tail} [/E2]" for head, tail in ("ax", "ay", "bx", "ax")]
    model = Counts().untrained(Training(""), TASK, LabelledTexts(texts[:3], [0, 0, 1]))
    assert np.exp(model.logits(texts[3:]))[0] == pytest.approx([2.1 * 1.1, 0.1 * 1.1, 0.01, 0.01])


def test_b_cubed_by_hand_and_under_other_names_for_the_clusters():
    figures = DISCOVERY.metrics.overall_figures([(0, 0), (0, 0), (0, 1), (1, 1)])
    assert (figures["b3_precision"], figures["b3_recall"]) == pytest.approx((200 / 3, 75))
    assert DISCOVERY.metrics.overall_figures([(7, 0), (7, 0), (7, 1), (3, 1)]) == pytest.approx(
        figures
    )


def test_the_pair_loss_is_the_paper_s_double_loop():
    logits = torch.randn(6, 3, generator=torch.Generator().manual_seed(0)) * 2
    clusters, chances = torch.tensor([0, 0, 1, 1, 2, 0]), logits.softmax(dim=1)

    def distance(i, j):
        divergence = (chances[i] * (chances[i] / chances[j]).log()).sum().item()
        return divergence if clusters[i] == clusters[j] else max(0, 2 - divergence)

    expected = np.mean([distance(i, j) + distance(j, i) for i in range(6) for j in range(6)])
    for named in (clusters, 5 - clusters):
        assert pair_loss(logits, named).item() == pytest.approx(expected, rel=1e-5)


def test_pooled_states_are_plain_transformers(pretrained):
    model = KMeans(layer=2).untrained(Training(str(pretrained)), DISCOVERY, EXAMPLES)
    ours = model.all_pooled(model.lower_states(EXAMPLES.texts))
    plain, tokenizer = (each.from_pretrained(pretrained) for each in (AutoModel, AutoTokenizer))
    for row, pooled in zip(ROWS, ours, strict=True):
        encoded = tokenizer(row["text"], return_tensors="pt")
        states = plain(**encoded).last_hidden_state[0]
        expected = [
            states[encoded.char_to_token(start) : encoded.char_to_token(stop - 1) + 1].amax(dim=0)
            for start, stop in (row["head"], row["tail"])
        ]
        torch.testing.assert_close(pooled, torch.cat(expected), atol=1e-4, rtol=0)


@pytest.fixture(scope="module")
def colake(pretrained):
    return CoLAKE().untrained(Training(str(pretrained)), TASK, EXAMPLES).eval()


def test_words_alone_give_the_backbone_s_output(colake, pretrained):
    ids = colake.tokenizer("a plain sentence")["input_ids"]
    graph = Graph([Node(WORD, each, place) for place, each in enumerate(ids)], len(ids))
    expected = AutoModel.from_pretrained(pretrained)(torch.tensor([ids])).last_hidden_state
    torch.testing.assert_close(colake(GraphBatch([graph])), expected, atol=1e-4, rtol=0)


def test_permuting_nodes_permutes_the_output(colake):
    graph = colake.graph_builder.graph_of(EntityPair.of(EXAMPLES.texts[0]), draws=False)
    outer = range(graph.sentence, len(graph.nodes))
    order = [*range(graph.sentence), *random.Random(0).sample(outer, len(outer))]
    edges = [(order.index(first), order.index(second)) for first, second in graph.edges]
    permuted = Graph([graph.nodes[n] for n in order], graph.sentence, edges)
    states = colake(GraphBatch([graph, permuted]))
    assert order != sorted(order)
    torch.testing.assert_close(states[1], states[0][order], atol=1e-4, rtol=0)


def test_after_one_layer_a_word_has_seen_only_its_sentence(pretrained):
    model = CoLAKE().untrained(Training(str(pretrained), layers=1), TASK, EXAMPLES).eval()
    graph = model.graph_builder.graph_of(EntityPair.of(EXAMPLES.texts[0]), draws=False)
    bare = Graph(graph.nodes[: graph.sentence], graph.sentence)
    full, alone = model(GraphBatch([graph, bare]))[:, : graph.sentence]
    is_same = (full - alone).abs().amax(dim=1) < 1e-4
    assert is_same.tolist() == [node.kind == WORD for node in bare.nodes]


def test_a_pair_s_own_triple_is_never_its_neighbour(colake):
    for text in EXAMPLES.texts:
        graph = colake.graph_builder.graph_of(EntityPair.of(text), draws=False)
        for place, node in enumerate(graph.nodes[graph.sentence + 1 :], graph.sentence + 1):
            ends = [first for first, second in graph.edges if second == place]
            assert node.kind != RELATION or max(ends) > graph.sentence


def test_fine_tuning_keeps_the_names_masks_nothing_and_is_stored(pretrained, tmp_path):
    def sentence(model):
        pair = EntityPair.of("[E2] oslo [/E2] met [E1] ann lee [/E1]")
        graph = model.graph_builder.graph_of(pair, draws=False)
        token = model.tokenizer.convert_ids_to_tokens
        nodes = graph.nodes[1 : graph.sentence - 1]
        return [f"<{each.value}>" if each.kind == ENTITY else token(each.value) for each in nodes]

    model = CoLAKE().untrained(Training(str(pretrained)), TASK, EXAMPLES)
    io.save(model, tmp_path / "pretrained")
    tuned = CoLAKE().prepare(model, tmp_path / "pretrained")
    io.save(tuned, tmp_path / "tuned")
    assert sentence(model) == ["<oslo>", "met", "<ann lee>"]
    assert sentence(io.load(tmp_path / "tuned", networks=[GraphModel])) == [
        "[unused2]", "<oslo>", "oslo", "[unused3]", "met",
        "[unused0]", "<ann lee>", "ann", "lee", "[unused1]",
    ]  # fmt: skip
    targets = tuned.training_batch([], *EXAMPLES).targets
    assert [(kind, answer) for kind, *_, answer in targets] == [
        (RELATION, label) for label in EXAMPLES.labels
    ]
