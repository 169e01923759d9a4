"""Reach a server, and know it by its stored answers to a few texts."""

import sqlite3
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from textsiege.bench.errors import UsageError, listed_names
from textsiege.bench.keys import content_key
from textsiege.core.faults import Halt
from textsiege.core.tasks.base import Task
from textsiege.core.tasks.detection import Detection
from textsiege.core.text import Text, digest
from textsiege.defenders.victims.deployed import Http, Prompt
from textsiege.defenders.victims.served.answer_store import AnswerStore
from textsiege.defenders.victims.served.client import Client
from textsiege.defenders.victims.served.connection import Connection
from textsiege.defenders.victims.served.drift import are_alike
from textsiege.defenders.victims.served.formats import Format, Moderation, category_of, format_of
from textsiege.defenders.victims.served.victim import ServedVictim

from .deployed import ServedModel

RECHECKED = 8  # texts that a later run asks again, lest it mix two models' answers
WITHOUT_SCORES = '"label-only", "disguise", "exhaustive" or "standard"'


@dataclass
class Servers:
    """Rows with one address share a client, and so its answers and its limits."""

    folder: Path | None  # of the answers
    asks: bool
    task: Task
    written: Sequence[str]  # each class, as the data's rows give it
    probes: Sequence[Text]
    _clients: dict[str, Client] = field(default_factory=dict)
    _manners: dict[str, list[Any]] = field(default_factory=dict)

    def model(
        self, server: Http | Prompt, setting: str, needing: list[str], warn: Callable[[str], None]
    ) -> ServedModel:
        """`needing` names the parts of the config that need scores."""
        try:
            return self._model(server, needing, lambda message: warn(f"{setting}: {message}"))
        except (Halt, ValueError, ArithmeticError, sqlite3.Error) as error:
            raise UsageError(f"{setting}: {error}.") from None

    def _model(
        self, server: Http | Prompt, needing: list[str], warn: Callable[[str], None]
    ) -> ServedModel:
        format = format_of(server)
        self._check_fit(format)
        address = content_key(server.url, type(format).__name__, format)
        title = f"{server.model or 'the server'} at {server.url}"
        if self.folder is None:
            return ServedModel(address, title, "not asked", server.max_queries, None)
        if address not in self._clients:
            store = AnswerStore(self.folder / f"{address}.sqlite")
            connection = Connection(server, format) if self.asks else None
            self._clients[address] = Client(server, format, store, connection)
            if self.asks:
                self._recheck(self._clients[address], warn)
        client = self._clients[address]
        if self._manners.setdefault(address, _manner_of(server)) != _manner_of(server):
            raise ValueError(
                "it has the address of another row, and so shares its answers. Give both the same "
                "headers and limits, or run them apart, each with its own --out"
            )
        if not (self.asks or self._stored(client)):
            return ServedModel(address, title, "not asked", server.max_queries, None)
        labels = self._labels(server)
        probes = self.probes if self.asks else list(self._stored(client))
        victim = ServedVictim(client, format, self.task.classes, labels, self._positive, probes)
        answers = list(self._stored(client).values())
        gives_scores = any(map(format.gives_scores, answers))
        if needing and not gives_scores:
            raise ValueError(
                f"it gives only labels, and {listed_names(needing)} cannot do without scores. "
                f"Attack it with {WITHOUT_SCORES}, and give a detector's row threshold = 0.5"
            )
        fingerprint = victim.logits(victim.probes).round(4).tolist()
        reading = (
            self._reading(format, answers[0], labels) if gives_scores else "it gives only labels"
        )
        key = content_key(address, labels, fingerprint)
        return ServedModel(key, title, reading, server.max_queries, victim)

    @property
    def _positive(self) -> int | None:
        return self.task.positive_class if isinstance(self.task, Detection) else None

    def _check_fit(self, format: Format) -> None:
        if isinstance(format, Moderation) and self._positive is None:
            raise ValueError('a moderation route needs task.kind = "detection"')
        if not (format.takes_pairs or isinstance(self.probes[0], str)):
            raise ValueError("its format has no place for a pair of texts")

    def _labels(self, server: Http | Prompt) -> list[list[str]]:
        if isinstance(server, Prompt):
            return [[answer] for answer in server.answers]
        return list(map(list, zip(self.task.classes, self.written, strict=True)))

    def _stored(self, client: Client) -> dict[Text, Any]:
        answers = {text: client.store.get(digest(text)) for text in self.probes}
        return {text: answer for text, answer in answers.items() if answer is not None}

    def _recheck(self, client: Client, warn: Callable[[str], None]) -> None:
        stored = dict(list(self._stored(client).items())[:RECHECKED])
        if not are_alike(list(stored.values()), client.afresh(list(stored))):
            client.store.set_aside(content_key(list(stored.values()))[:8])
            warn("its answers have changed since the last run, so it is attacked afresh.")

    def _reading(self, format: Format, answer: Any, labels: list[list[str]]) -> str:
        if isinstance(format, Moderation) and self._positive is not None:
            category = category_of(answer, labels[self._positive])
            if category:
                return f'it flags by "{category}"'
            return f"it flags by its highest category, of {listed_names(list(answer))}"
        if isinstance(answer, list) and answer[1:]:
            return f"its scores are read in this order: {listed_names(self.task.classes)}"
        if isinstance(answer, dict):
            return f"its scores are read by name: {listed_names([names[0] for names in labels])}"
        one = 1 if self._positive is None else self._positive
        return f'its score is read as the probability of "{self.task.classes[one]}"'


def _manner_of(server: Http | Prompt) -> list[Any]:
    limits = server.batch_size, server.concurrency, server.requests_per_second, server.max_queries
    return [server.headers_from_env, *limits]
