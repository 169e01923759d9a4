"""CoLAKE (Sun et al., 2020) at a small scale: masked nodes of a graph of words and knowledge."""

import random
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from textsiege.core.text import Text
from textsiege.tasks.classification.graphs import (
    ENTITY,
    MASKED,
    RELATION,
    WORD,
    Graph,
    GraphBuilder,
    Node,
)
from textsiege.tasks.classification.relations import EntityPair
from textsiege.victims.transformer.batching import ScoreCache, score_with_cache, to_finite_array
from textsiege.victims.transformer.classifier import Criterion
from textsiege.victims.transformer.custom_network import (
    CustomNetworkOnBackbone,
    mean_rows,
    run_layers,
)
from textsiege.victims.transformer.tokens import Tokens, piece_ids

CHOSEN_SHARE, MASKED_SHARE, RANDOM_SHARE = 0.15, 0.8, 0.1
GRAPHS_AT_ONCE = 32


class GraphBatch(NamedTuple):
    graphs: list[Graph]
    targets: Sequence[tuple[int, int, int, int]] = ()  # the kind, graph, node and right answer


class _Network(nn.Module):
    def __init__(self, backbone: Any, entities: int, relations: int) -> None:
        super().__init__()
        width = backbone.config.hidden_size
        self.backbone = backbone
        self.kinds = nn.Parameter(torch.zeros(3, width))
        self.entities = nn.Parameter(torch.zeros(entities + 1, width))  # added to their names' mean
        self.relations = nn.Parameter(torch.zeros(relations, width))
        self.heads = nn.ModuleList(
            nn.Sequential(nn.Linear(width, width), nn.GELU(), nn.LayerNorm(width)) for _ in range(3)
        )

    def get_input_embeddings(self) -> nn.Module:
        return self.backbone.get_input_embeddings()


class GraphModel(CustomNetworkOnBackbone):
    kind = "colake"

    def __init__(self, settings: dict[str, Any], backbone: Any, tokenizer: Any) -> None:
        counts = Counter(key for head, _, tail in settings["triples"] for key in (head, tail))
        learnt = sorted(key for key, count in counts.items() if count > 1)
        network = _Network(backbone, len(learnt), len(settings["classes"]))
        super().__init__(network, settings, tokenizer, settings["max_length"])
        self.graph_builder = GraphBuilder(settings, tokenizer)
        self._learnt = learnt
        self._rows = {key: row for row, key in enumerate(learnt)}
        with torch.no_grad():
            names = [name.replace("_", " ") for name in self.classes]
            network.relations.copy_(mean_rows(self.table, piece_ids(tokenizer, names)))

    def start_fine_tuning(self) -> None:
        """As in the released code: names stay in the sentence, and no node is masked."""
        self.settings["fine_tuned"] = self.graph_builder.keeps_names = True
        self.model.entities.requires_grad_(False)

    def read(self, texts: Sequence[Text]) -> list[Tokens]:
        """Only their lengths count, since a graph is drawn anew for each batch."""
        return [Tokens([0] * len(EntityPair.of(text).sentence.split()), []) for text in texts]

    def training_batch(
        self, rows: Sequence[Tokens], texts: Sequence[Text], labels: Sequence[int]
    ) -> GraphBatch:
        graphs = [self.graph_builder.graph_of(EntityPair.of(text), draws=True) for text in texts]
        targets = [(RELATION, n, graph.sentence, labels[n]) for n, graph in enumerate(graphs)]
        if self.graph_builder.keeps_names:
            return GraphBatch(graphs, targets)
        for number, graph in enumerate(graphs):
            targets += [
                (kind, number, place, answer) for kind, place, answer in self._mask_nodes(graph)
            ]
        return GraphBatch(graphs, targets)

    def _mask_nodes(self, graph: Graph) -> list[tuple[int, int, int]]:
        """Corrupt some nodes of each kind, and give the kind, place and right answer of each."""
        framing = (0, graph.sentence - 1, graph.sentence)
        targets = []
        for kind in (WORD, ENTITY, RELATION):
            answers = {
                place: self._rows[node.value] if kind == ENTITY else node.value
                for place, node in enumerate(graph.nodes)
                if node.kind == kind
                and place not in framing
                and (kind != ENTITY or node.value in self._rows)
            }
            count = min(len(answers), max(1, int(CHOSEN_SHARE * len(answers))))
            chosen = random.sample(list(answers), count)
            for place in chosen:
                graph.nodes[place] = self._corrupt(graph.nodes[place])
            anchors = [place for place in answers if kind == ENTITY and place < graph.sentence]
            targets += [(kind, place, answers[place]) for place in sorted({*chosen, *anchors})]
        return targets

    def _corrupt(self, node: Node) -> Node:
        if (chance := random.random()) < MASKED_SHARE:
            return node._replace(value=MASKED, pieces=())
        if chance > MASKED_SHARE + RANDOM_SHARE:
            return node
        if node.kind == ENTITY:
            key = random.choice(self._learnt)
            return node._replace(value=key, pieces=self.graph_builder.names[key])
        return node._replace(
            value=random.randrange(len(self.table if node.kind == WORD else self.classes))
        )

    def targets(self, labels: Sequence[int], batch: Any) -> Tensor:
        return torch.tensor(batch.targets, device=self.device)

    def forward(self, batch: Any, delta: Tensor | None = None) -> Tensor:
        """Every node's last state."""
        graphs: list[Graph] = batch.graphs
        size = max(len(graph.nodes) for graph in graphs)
        padding = Node(WORD, MASKED, 0)
        nodes = [
            node for graph in graphs for node in graph.nodes + [padding] * (size - len(graph.nodes))
        ]
        is_adjacent = np.tile(np.eye(size, dtype=bool), (len(graphs), 1, 1))
        for own, graph in zip(is_adjacent, graphs, strict=True):
            own[: graph.sentence, : graph.sentence] = 1
            for first, second in graph.edges:
                own[first, second] = own[second, first] = 1
        config = self.model.backbone.config
        first_position = config.pad_token_id + 1 if "roberta" in config.model_type else 0
        positions = (
            torch.tensor([node.position for node in nodes], device=self.device) + first_position
        )
        states = self.model.backbone.embeddings(
            inputs_embeds=self._inputs(nodes).view(len(graphs), size, -1),
            token_type_ids=torch.zeros_like(positions).view(-1, size),
            position_ids=positions.clamp_max(config.max_position_embeddings - 1).view(-1, size),
        )
        visible = torch.from_numpy(is_adjacent).to(self.device)
        return run_layers(self.model.backbone.encoder.layer, states, visible)

    def _inputs(self, nodes: list[Node]) -> Tensor:
        network = self.model
        mask = [self.tokenizer.mask_token_id]
        pieces = [
            node.pieces or (mask if node.value == MASKED or node.kind else [node.value])
            for node in nodes
        ]
        rows = [self._rows.get(node.value, -1) if node.kind == ENTITY else -1 for node in nodes]
        is_learnt = torch.tensor(rows, device=self.device)[:, None] >= 0
        inputs = mean_rows(self.table, pieces) + network.entities[rows] * is_learnt
        relations = [node.value if node.kind == RELATION else MASKED for node in nodes]
        is_relation = torch.tensor(relations, device=self.device)[:, None] >= 0
        inputs = torch.where(is_relation, network.relations[relations], inputs)
        return inputs + network.kinds[[node.kind for node in nodes]]

    def _scores(self, kind: int, states: Tensor) -> Tensor:
        table = self.table if kind == WORD else self.model.relations
        if kind == ENTITY:
            names = mean_rows(self.table, [self.graph_builder.names[key] for key in self._learnt])
            table = names + self.model.entities[:-1]
        return self.model.heads[kind](states) @ table.T

    def loss(self, logits: Tensor, targets: Tensor, criterion: Criterion) -> Tensor:
        losses = []
        for kind in targets[:, 0].unique().tolist():  # a kind with no target has no loss
            _, graphs, places, answers = targets[targets[:, 0] == kind].T
            losses.append(cross_entropy(self._scores(kind, logits[graphs, places]), answers))
        return torch.stack(losses).sum()

    def logits(self, texts: Sequence[Text], seen: ScoreCache | None = None) -> np.ndarray:
        self.passes += len(texts)
        return score_with_cache(texts, self.eval()._relation_scores, seen)

    @torch.no_grad()
    def _relation_scores(self, texts: list[Text]) -> np.ndarray:
        parts = []
        for start in range(0, len(texts), GRAPHS_AT_ONCE):
            pairs = map(EntityPair.of, texts[start : start + GRAPHS_AT_ONCE])
            graphs = [self.graph_builder.graph_of(pair, draws=False) for pair in pairs]
            relations = [graph.sentence for graph in graphs]
            states = self(GraphBatch(graphs))[range(len(graphs)), relations]
            parts.append(to_finite_array(self._outputs(self._scores(RELATION, states))))
        return np.concatenate(parts)
