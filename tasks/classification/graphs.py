"""CoLAKE's graph of a sentence: its words, its two entities, and their triples."""

import random
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from textsiege.tasks.classification.relations import EntityPair, Triple, marker_ids
from textsiege.victims.transformer.tokens import piece_ids

WORD, ENTITY, RELATION = range(3)
NEIGHBOUR_CHANCE = 0.5  # of each entity, in training
MASKED = -1  # in place of a node's value


class Node(NamedTuple):
    kind: int
    value: Any  # a token's id, an entity's key, or a relation's number
    position: int
    pieces: tuple[int, ...] = ()  # of an entity's name


@dataclass
class Graph:
    """The first `sentence` nodes are all adjacent. The next is the sentence's relation."""

    nodes: list[Node]
    sentence: int
    edges: list[tuple[int, int]] = field(default_factory=list)


class GraphBuilder:
    def __init__(self, settings: dict[str, Any], tokenizer: Any) -> None:
        self._tokenizer = tokenizer
        self.keeps_names = settings.get("fine_tuned", False)
        self._markers = marker_ids(tokenizer, 2)
        self._room = settings["max_length"] - 2  # within the framing
        self._most = settings["neighbours"]
        pieces = piece_ids(tokenizer, [*settings["names"].values()])
        self.names = dict(zip(settings["names"], map(tuple, pieces), strict=True))
        self._outgoing = defaultdict[str, list[Triple]](list)
        for triple in sorted(set(map(tuple, settings["triples"]))):
            self._outgoing[triple[0]].append(triple)

    def graph_of(self, pair: EntityPair, draws: bool) -> Graph:
        """With `draws`, its neighbours are chosen at random, and otherwise the first are kept."""
        nodes, anchors = self._sentence(pair)
        graph = Graph([*nodes, Node(RELATION, MASKED, nodes[anchors[0]].position + 1)], len(nodes))
        seen = range(len(nodes)) if self.keeps_names else anchors
        graph.edges += [(place, len(nodes)) for place in seen]
        present = dict(zip(pair.keys, anchors, strict=True))
        for key, anchor in zip(pair.keys, anchors, strict=True):
            outgoing = self._outgoing.get(key, ())
            triples = [each for each in outgoing if {each[0], each[2]} != {*pair.keys}]
            if draws:
                shuffled = random.sample(triples, len(triples))
                triples = shuffled if random.random() < NEIGHBOUR_CHANCE else []
            position = nodes[anchor].position
            for _, relation, tail in triples[: self._most]:
                graph.nodes.append(Node(RELATION, relation, position + 1))
                joint = len(graph.nodes) - 1
                if tail not in present:
                    present[tail] = len(graph.nodes)
                    graph.nodes.append(Node(ENTITY, tail, position + 2, self.names[tail]))
                graph.edges += (anchor, joint), (present[tail], joint)
        return graph

    def _sentence(self, pair: EntityPair) -> tuple[list[Node], list[int]]:
        tokenizer = self._tokenizer
        order = sorted(range(2), key=pair.spans.__getitem__)
        (start, first_stop), (second_start, stop) = (pair.spans[role] for role in order)
        text = pair.sentence
        parts = text[:start], text[first_stop:second_start], text[max(stop, first_stop) :]
        encoded = tokenizer([*map(str.rstrip, parts)], add_special_tokens=False, verbose=False)
        before, between, after = encoded["input_ids"]
        first, second = (self._mention(pair, role) for role in order)
        # A long sentence loses its two ends first.
        room = max(0, self._room - len(first) - len(second))
        between = between[:room]
        left = room - len(between)
        before = before[max(0, len(before) - max(left // 2, left - len(after))) :]
        after = after[: left - len(before)]
        nodes = [
            *_words(tokenizer.cls_token_id, *before),
            *first,
            *_words(*between),
            *second,
            *_words(*after, tokenizer.sep_token_id),
        ]
        entities = [place for place, node in enumerate(nodes) if node.kind == ENTITY]
        placed = [node._replace(position=place) for place, node in enumerate(nodes)]
        return placed, [entities[order.index(role)] for role in range(2)]

    def _mention(self, pair: EntityPair, role: int) -> list[Node]:
        [name] = piece_ids(self._tokenizer, [pair.names[role]])
        entity = Node(ENTITY, pair.keys[role], 0, tuple(name))
        if not self.keeps_names:
            return [entity]
        opening, closing = self._markers[2 * role : 2 * role + 2]
        return [*_words(opening), entity, *_words(*name[: self._room // 4], closing)]


def _words(*ids: int) -> list[Node]:
    return [Node(WORD, each, 0) for each in ids]
