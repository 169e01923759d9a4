"""Reach a server, settle how to read it, and check that any stored answers are still its own."""

import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, fields, replace
from typing import Any

from textsiege.bench.data.dataset import Dataset
from textsiege.bench.models.deployed import ASKED_ALONE, ServedModel
from textsiege.bench.planning.readers import check_softmax, readable, reader_for
from textsiege.bench.planning.stored_answers import CHANGED, StoredAnswers
from textsiege.core.errors import Halt, UsageError, listed_names
from textsiege.core.hashing import stable_hash
from textsiege.core.text import Text, origin_of
from textsiege.victims.answers import ContractError
from textsiege.victims.deployed import Http, Prompt, Server
from textsiege.victims.score_reader import ScoreReader
from textsiege.victims.served.client import Client
from textsiege.victims.served.connection import Connection
from textsiege.victims.served.formats import Moderation, category_of, format_of
from textsiege.victims.served.victim import ServedVictim


@dataclass
class Servers:
    """Rows with one address share a model, and so its answers and its limits."""

    answers: StoredAnswers
    dataset: Dataset
    _models: dict[str, tuple[list[Any], ServedModel]] = field(default_factory=dict)

    def model(
        self, server: Http | Prompt, setting: str, warn: Callable[[str], None]
    ) -> ServedModel:
        format = format_of(server)
        address = stable_hash(server.url, type(format).__name__, format, server.version)
        keys = [getattr(server, each.name) for each in fields(Server)]
        keys.append(getattr(server, "answers", None))
        with as_fault_of(setting):
            if address not in self._models:
                model = self._reached(server, address, lambda note: warn(f"{setting}: {note}"))
                self._models[address] = keys, model
            if self._models[address][0] != keys:
                raise ValueError(
                    "it has the address of another row, and so shares its answers. Give both the "
                    "same keys, but for `threshold`, or run them apart, each with its own --out"
                )
        return self._models[address][1]

    def _reached(
        self, server: Http | Prompt, address: str, warn: Callable[[str], None]
    ) -> ServedModel:
        dataset, asks = self.dataset, self.answers.asks
        format = format_of(server)
        unfitted = reader_of(server, reader_for(dataset.task, dataset.classes.written))
        if isinstance(format, Moderation) and unfitted.positive is None:
            raise ValueError('a moderation route needs task.kind = "detection"')
        if not (format.takes_pairs or isinstance(dataset.probes[0], str)):
            raise ValueError("its format has no place for a pair of texts")
        store = self.answers.store_for(address, server.version)
        probes = dataset.probes[: server.max_queries and max(1, server.max_queries // 2)]
        if not asks:
            probes = [text for text in probes if store.get(text) is not None]
        title = f"{server.model or 'the server'} at {origin_of(str(server.url))}"
        model = ServedModel(title, "not asked", store, server.max_queries)
        if not probes:
            return model
        words = [name for names in unfitted.names for name in names] + (server.negatives or [])
        client = Client(
            server, format, store, Connection(server, format, words) if asks else None, warn
        )
        is_resumed = bool(store.spread(1))
        model = tried(model, server, client, unfitted, probes, dataset)
        if asks and is_resumed:
            if model.drift(dataset, self.answers.successes(store)) != "changed":
                return model
            warn(CHANGED)
            client.start_again(self.answers.new_store(address))
            model = tried(model, server, client, unfitted, probes, dataset)
        if asks and format.takes_batches and model.drift(dataset, most=ASKED_ALONE) == "changed":
            self.answers.retire(model.store.path)
            raise ValueError(
                "it answers a text alone otherwise than in a batch, as when replies come out of "
                "order. Fix that, or give it batch_size = 1"
            )
        return model


@contextmanager
def as_fault_of(setting: str) -> Iterator[None]:
    try:
        yield
    except (Halt, ValueError, ArithmeticError, sqlite3.Error) as error:
        raise UsageError(f"{setting}: {error}.") from None


def reader_of(server: Http | Prompt, reader: ScoreReader) -> ScoreReader:
    if isinstance(server, Prompt):
        return replace(reader, names=[[answer] for answer in server.answers])
    return reader


def tried(
    model: ServedModel,
    server: Http | Prompt,
    client: Client,
    unfitted: ScoreReader,
    probes: Sequence[Text],
    dataset: Dataset | None = None,
) -> ServedModel:
    """The model with its victim, whose reading is settled by the replies to the probes."""
    format = format_of(server)
    replies = client.replies(probes)
    if not replies:
        raise ValueError(client.first_error())
    answers = {}
    for text, reply in replies.items():
        with suppress(ContractError):
            answers[text] = format.plain(reply, unfitted.names, unfitted.positive)
    reader = unfitted.fitted(list(answers.values()), server)
    victim = ServedVictim(client, format, reader)
    answers = {text: answers[text] for text in readable(victim.read, replies)}
    if dataset and not server.scores:
        check_softmax(reader, answers, dataset)
    client.store_answers(victim.read)
    first = next(iter(answers))
    reading = reader.reading(answers[first])
    if isinstance(format, Moderation):
        reading = _category_reading(replies[first], reader)
    return replace(model, reading=reading, store=client.store, reader=reader, victim=victim)


def _category_reading(reply: dict[str, float], reader: ScoreReader) -> str:
    if category := category_of(reply, reader.names[reader.positive or 0]):
        return f'it flags by "{category}"'
    return f"it flags by its highest category, of {listed_names(list(reply))}"
