"""CoLAKE (Sun et al., 2020), in small: masked nodes of one graph of words and knowledge."""

import random
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from textsiege.core.text import Text
from textsiege.defenders.model.relations.graphs import (
    ENTITY,
    MASKED,
    RELATION,
    WORD,
    Graph,
    Grapher,
    Node,
)
from textsiege.defenders.model.relations.triples import Pair
from textsiege.defenders.objective import Objective
from textsiege.victims.transformer.batching import scored_once
from textsiege.victims.transformer.custom_network import (
    OwnModelOnBackbone,
    finite,
    mean_rows,
    piece_ids,
)
from textsiege.victims.transformer.tokens import Tokens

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


class GraphModel(OwnModelOnBackbone):
    network = "colake"

    def __init__(self, settings: dict[str, Any], backbone: Any, tokenizer: Any) -> None:
        counts = Counter(key for head, _, tail in settings["triples"] for key in (head, tail))
        learnt = sorted(key for key, count in counts.items() if count > 1)
        network = _Network(backbone, len(learnt), len(settings["classes"]))
        super().__init__(network, tokenizer, settings["max_length"])
        self.settings = settings
        self.may_pack = False
        self.grapher = Grapher(settings, tokenizer)
        self._learnt = learnt
        self._rows = {key: row for row, key in enumerate(learnt)}
        with torch.no_grad():
            names = [name.replace("_", " ") for name in self.classes]
            network.relations.copy_(mean_rows(self.table, piece_ids(tokenizer, names)))

    def read(self, texts: Sequence[Text]) -> list[Tokens]:
        """Only their lengths count, since a graph is drawn anew for each batch."""
        return [Tokens([0] * len(Pair.of(text).sentence.split()), []) for text in texts]

    def training_batch(
        self, rows: Sequence[Tokens], texts: Sequence[Text], labels: Sequence[int]
    ) -> GraphBatch:
        graphs = [self.grapher.graph_of(Pair.of(text), draws=True) for text in texts]
        targets = [(RELATION, n, graph.sentence, labels[n]) for n, graph in enumerate(graphs)]
        for number, graph in enumerate(graphs):
            targets += [
                (kind, number, place, answer) for kind, place, answer in self._masked(graph)
            ]
        return GraphBatch(graphs, targets)

    def _masked(self, graph: Graph) -> list[tuple[int, int, int]]:
        """Disturb some nodes of each kind, and give the kind, place and right answer of each."""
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
            chosen = random.sample(
                list(answers), min(len(answers), max(1, int(CHOSEN_SHARE * len(answers))))
            )
            for place in chosen:
                graph.nodes[place] = self._disturbed(graph.nodes[place])
            anchors = [place for place in answers if kind == ENTITY and place < graph.sentence]
            targets += [(kind, place, answers[place]) for place in sorted({*chosen, *anchors})]
        return targets

    def _disturbed(self, node: Node) -> Node:
        if (chance := random.random()) < MASKED_SHARE:
            return node._replace(value=MASKED, pieces=())
        if chance > MASKED_SHARE + RANDOM_SHARE:
            return node
        if node.kind == ENTITY:
            key = random.choice(self._learnt)
            return node._replace(value=key, pieces=self.grapher.names[key])
        return node._replace(
            value=random.randrange(len(self.table if node.kind == WORD else self.classes))
        )

    def targets(self, labels: Sequence[int], batch: Any) -> Tensor:
        return torch.tensor(batch.targets, device=self.device)

    def forward(
        self, batch: Any, delta: Tensor | None = None, prefix: Tensor | None = None
    ) -> Tensor:
        """Every node's last state."""
        graphs: list[Graph] = batch.graphs
        size = max(len(graph.nodes) for graph in graphs)
        padding = Node(WORD, MASKED, 0)
        nodes = [
            node for graph in graphs for node in graph.nodes + [padding] * (size - len(graph.nodes))
        ]
        is_adjacent = np.tile(np.eye(size, dtype=np.int64), (len(graphs), 1, 1))
        for own, graph in zip(is_adjacent, graphs, strict=True):
            own[: graph.sentence, : graph.sentence] = 1
            for first, second in graph.edges:
                own[first, second] = own[second, first] = 1
        config = self.model.backbone.config
        first_position = config.pad_token_id + 1 if "roberta" in config.model_type else 0
        positions = (
            torch.tensor([node.position for node in nodes], device=self.device) + first_position
        )
        return self.model.backbone(
            inputs_embeds=self._inputs(nodes).view(len(graphs), size, -1),
            attention_mask=torch.from_numpy(is_adjacent).to(self.device),
            token_type_ids=torch.zeros_like(positions).view(-1, size),
            position_ids=positions.clamp_max(config.max_position_embeddings - 1).view(-1, size),
        ).last_hidden_state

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
            names = mean_rows(self.table, [self.grapher.names[key] for key in self._learnt])
            table = names + self.model.entities[:-1]
        return self.model.heads[kind](states) @ table.T

    def loss(
        self, logits: Tensor, targets: Tensor, objective: Objective, log: dict[str, list[float]]
    ) -> Tensor:
        losses = []
        for kind in targets[:, 0].unique().tolist():  # a kind with no target has no loss
            _, graphs, places, answers = targets[targets[:, 0] == kind].T
            losses.append(cross_entropy(self._scores(kind, logits[graphs, places]), answers))
        return torch.stack(losses).sum()

    def logits(
        self, texts: Sequence[Text], seen: dict[bytes, np.ndarray] | None = None
    ) -> np.ndarray:
        self.passes += len(texts)
        return scored_once(texts, self.eval()._relation_scores, seen)

    @torch.no_grad()
    def _relation_scores(self, texts: list[Text]) -> np.ndarray:
        parts = []
        for start in range(0, len(texts), GRAPHS_AT_ONCE):
            graphs = [
                self.grapher.graph_of(Pair.of(text), False)
                for text in texts[start : start + GRAPHS_AT_ONCE]
            ]
            states = self(GraphBatch(graphs))[
                range(len(graphs)), [graph.sentence for graph in graphs]
            ]
            parts.append(finite(self._outputs(self._scores(RELATION, states))))
        return np.concatenate(parts)
