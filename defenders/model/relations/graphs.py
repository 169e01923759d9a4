"""CoLAKE's graph of a sentence: its words, its two entities, and their triples."""

import random
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from textsiege.defenders.model.relations.triples import Pair, Triple
from textsiege.victims.transformer.custom_network import piece_ids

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


class Grapher:
    def __init__(self, settings: dict[str, Any], tokenizer: Any) -> None:
        self._tokenizer = tokenizer
        self._room = settings["max_length"] - 4  # beside the two entities and the framing
        self._most = settings["neighbours"]
        self.names = dict(
            zip(
                settings["names"],
                map(tuple, piece_ids(tokenizer, [*settings["names"].values()])),
                strict=True,
            )
        )
        self._outgoing = defaultdict[str, list[Triple]](list)
        for triple in sorted(set(map(tuple, settings["triples"]))):
            self._outgoing[triple[0]].append(triple)

    def graph_of(self, pair: Pair, draws: bool) -> Graph:
        """With `draws`, its neighbours are chosen at random, and otherwise the first are kept."""
        nodes, anchors = self._sentence(pair)
        graph = Graph([*nodes, Node(RELATION, MASKED, nodes[anchors[0]].position + 1)], len(nodes))
        graph.edges += [(anchor, len(nodes)) for anchor in anchors]
        present = dict(zip(pair.keys, anchors, strict=True))
        for key, anchor in zip(pair.keys, anchors, strict=True):
            triples = [
                each for each in self._outgoing.get(key, ()) if {each[0], each[2]} != {*pair.keys}
            ]
            if draws:
                triples = random.sample(triples, len(triples)) * (
                    random.random() < NEIGHBOUR_CHANCE
                )
            position = nodes[anchor].position
            for _, relation, tail in triples[: self._most]:
                graph.nodes.append(Node(RELATION, relation, position + 1))
                joint = len(graph.nodes) - 1
                if tail not in present:
                    present[tail] = len(graph.nodes)
                    graph.nodes.append(Node(ENTITY, tail, position + 2, self.names[tail]))
                graph.edges += (anchor, joint), (present[tail], joint)
        return graph

    def _sentence(self, pair: Pair) -> tuple[list[Node], list[int]]:
        tokenizer = self._tokenizer
        order = sorted(range(2), key=pair.spans.__getitem__)
        (start, first_stop), (second_start, stop) = (pair.spans[role] for role in order)
        parts = (
            pair.sentence[:start],
            pair.sentence[first_stop:second_start],
            pair.sentence[max(stop, first_stop) :],
        )
        before, between, after = tokenizer(
            [*map(str.rstrip, parts)], add_special_tokens=False, verbose=False
        )["input_ids"]
        # A long sentence loses its two ends first.
        between = between[: self._room]
        before = before[
            max(
                0,
                len(before)
                - max((self._room - len(between)) // 2, self._room - len(between) - len(after)),
            ) :
        ]
        after = after[: self._room - len(between) - len(before)]
        values = [
            tokenizer.cls_token_id,
            *before,
            None,
            *between,
            None,
            *after,
            tokenizer.sep_token_id,
        ]
        nodes = [Node(WORD, value, position) for position, value in enumerate(values)]
        anchors = [0, 0]
        names = piece_ids(tokenizer, pair.names)
        for role, place in zip(
            order, (1 + len(before), 2 + len(before) + len(between)), strict=True
        ):
            nodes[place] = Node(ENTITY, pair.keys[role], place, tuple(names[role]))
            anchors[role] = place
        return nodes, anchors
