"""A server as the model under test."""

import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any, Self

from textsiege.bench.config.entries import Entry
from textsiege.bench.specs.answer_cache import CHANGED
from textsiege.bench.specs.base import (
    Description,
    RunContext,
    StoredModelContext,
    VictimSpec,
    check_softmax,
    readable,
    unfitted_reader,
)
from textsiege.bench.specs.language_model import check_prompt
from textsiege.core.errors import UsageError, VictimUnavailable, listed_names
from textsiege.core.fingerprints import CONNECTION
from textsiege.core.hashing import as_table, stable_hash
from textsiege.core.task import Task
from textsiege.core.text import Text, origin_of
from textsiege.tasks.data.dataset import Dataset
from textsiege.victims.answer_store import AnswerStore
from textsiege.victims.drift import RECHECKED, Drift, DriftCheck, Success, evenly_spaced
from textsiege.victims.scores import ContractError, ScoreReader
from textsiege.victims.server.client import Client, ServedVictim
from textsiege.victims.server.connection import Connection
from textsiege.victims.server.formats import Moderation, category_of, format_of
from textsiege.victims.settings import Http, Prompt, Server

ASKED_ALONE = 4  # texts at the start, to see that a batch's answers come in its order


@dataclass(frozen=True)
class ServerSpec(VictimSpec):
    is_remote = True
    is_portable = False

    server: Http | Prompt
    store: AnswerStore
    reading: str = "not asked"
    reader: ScoreReader | None = None  # None if the server may not be asked, and never has been
    victim: ServedVictim | None = None

    @classmethod
    def from_config(cls, entry: Entry[Any], context: RunContext) -> Self:
        """Rows with one address share a spec, and so its answers and its limits."""
        server, setting = entry.method, f'defender "{entry.name}"'
        if isinstance(server, Prompt):
            check_prompt(server, context.dataset, setting)
        context.display.status(f"Trying {entry.name}")
        format = format_of(server)
        address = stable_hash(server.url, type(format).__name__, format, server.version)
        with _as_usage_error(setting):
            if address not in context.shared:
                spec = cls(server, context.answers.store_for(address, server.version))
                context.shared[address] = spec._connect(
                    address, context, lambda note: context.display.warn(f"{setting}: {note}")
                )
            if _connection_settings(context.shared[address].server) != _connection_settings(server):
                raise ValueError(
                    "it has the address of another row, and so shares its answers. Give both the "
                    "same keys, but for `threshold`, or run them apart, each with its own --out"
                )
        return context.shared[address]

    @classmethod
    def from_run(cls, method: Http | Prompt, row: StoredModelContext) -> Self:
        """The server is not asked: its stored answers stand for it."""
        spec = cls(method, AnswerStore(row.store.answers_file(row.entry.answers or "")))
        client = Client(method, format_of(method), spec.store, None, print)
        with _as_usage_error(row.setting):
            if not (probes := spec._answered(row.probes)):
                raise ValueError(f"{row.store.answers} lacks its answers, and verify needs them")
            if not row.entry.reader:  # formats 1 and 2 did not store it
                return spec._fit(client, spec._unfitted(row.task, row.manifest.data.labels), probes)
            reader = ScoreReader(**row.entry.reader)
            return replace(spec, victim=ServedVictim(client, format_of(method), reader))

    def load(self, device: str) -> ServedVictim:
        assert self.victim is not None
        return self.victim

    def fingerprint(self, settings: dict[str, Any]) -> dict[str, Any]:
        return {
            "settings": {key: value for key, value in settings.items() if key not in CONNECTION},
            "model": self._title,
            "reader": as_table(self.reader),
            "answers": self.store.path.stem,
        }

    def describe(self, dataset: Dataset) -> Description:
        return Description(self._title, reading=self.reading)

    @property
    def gives_scores(self) -> bool:
        return self.reader is None or self.reader.gives_scores

    @property
    def answers_file(self) -> Path:
        return self.store.path

    def drift(
        self, dataset: Dataset, successes: Sequence[Success] = (), most: int = RECHECKED
    ) -> Drift:
        """Ask again about stored texts: clean ones, successes, and edits that it withstood."""
        victim = self.load("cpu")
        most = min(most, (self.server.max_queries or 4 * most) // 4)
        clean = {example.text for example in (*dataset.test, *dataset.validation)}
        stored = list(self.store.spread(16 * most))
        texts = [success.text for success in evenly_spaced(successes, most // 4)]
        texts += evenly_spaced([text for text in stored if text not in clean], most // 2)
        texts += evenly_spaced(
            [text for text in stored if text in clean], max(most // 8, ASKED_ALONE)
        )
        earlier = {text: victim.read_if_an_answer(self.store.get(text)) for text in texts[:most]}
        check = DriftCheck(dataset.task, victim.uncached)
        return check.drift({t: check.observed(e) for t, e in earlier.items() if e is not None})

    @property
    def _title(self) -> str:
        return f"{self.server.model or 'the server'} at {origin_of(str(self.server.url))}"

    def _answered(self, texts: Sequence[Text]) -> list[Text]:
        return [text for text in texts if self.store.get(text) is not None]

    def _unfitted(self, task: Task, written: Sequence[str]) -> ScoreReader:
        reader = unfitted_reader(task, written)
        if isinstance(self.server, Prompt):
            return replace(reader, names=self.server.answers_by_class)
        return reader

    def _connect(self, address: str, context: RunContext, warn: Callable[[str], None]) -> Self:
        """Reach the server, settle how to read it, and check that stored answers still hold."""
        server, dataset, cache = self.server, context.dataset, context.answers
        format = format_of(server)
        unfitted = self._unfitted(dataset.task, dataset.classes.written)
        if isinstance(format, Moderation) and unfitted.positive is None:
            raise ValueError('a moderation route needs task.kind = "detection"')
        if not (format.takes_pairs or isinstance(dataset.probes[0], str)):
            raise ValueError("its format has no place for a pair of texts. Give a `request`")
        probes = dataset.probes[: server.max_queries and max(1, server.max_queries // 2)]
        if not (probes := probes if cache.asks else self._answered(probes)):
            return self
        words = [name for names in unfitted.names for name in names] + (server.negatives or [])
        connection = Connection(server, format, words) if cache.asks else None
        client = Client(server, format, self.store, connection, warn)
        is_resumed = bool(self.store.spread(1))
        spec = self._fit(client, unfitted, probes, dataset)
        if not cache.asks:
            return spec
        if is_resumed:
            if spec.drift(dataset, cache.successes(self.store)) != "changed":
                return spec
            warn(CHANGED)
            client.start_again(cache.new_store(address))
            spec = self._fit(client, unfitted, probes, dataset)
        if format.takes_batches and spec.drift(dataset, most=ASKED_ALONE) == "changed":
            cache.retire(spec.store.path)
            raise ValueError(
                "it answers a text alone otherwise than in a batch, as when replies come out of "
                "order. Fix that, or give it batch_size = 1"
            )
        return spec

    def _fit(
        self,
        client: Client,
        unfitted: ScoreReader,
        probes: Sequence[Text],
        dataset: Dataset | None = None,
    ) -> Self:
        """The spec with its victim, whose reader is fitted to the replies to the probes."""
        format = format_of(self.server)
        if not (replies := client.replies(probes)):
            raise ValueError(client.first_error())
        answers = {}
        for text, reply in replies.items():
            with suppress(ContractError):
                answers[text] = format.plain(reply, unfitted.names, unfitted.positive)
        reader = unfitted.fitted(list(answers.values()), self.server)
        victim = ServedVictim(client, format, reader)
        answers = {text: answers[text] for text in readable(victim.read, replies)}
        if dataset and not self.server.scores:
            check_softmax(reader, answers, dataset)
        client.store_answers(victim.read)
        first = next(iter(answers))
        reading = reader.reading(answers[first])
        if isinstance(format, Moderation):
            category = category_of(replies[first], reader.names[reader.positive or 0])
            highest = f"its highest category, of {listed_names(list(replies[first]))}"
            reading = "it flags by " + (f'"{category}"' if category else highest)
        return replace(self, store=client.store, reading=reading, reader=reader, victim=victim)


def _connection_settings(server: Http | Prompt) -> list[Any]:
    names = [*(each.name for each in fields(Server)), "answers"]
    return [getattr(server, name, None) for name in names]


@contextmanager
def _as_usage_error(setting: str) -> Iterator[None]:
    try:
        yield
    except (VictimUnavailable, ValueError, ArithmeticError, sqlite3.Error) as error:
        raise UsageError(f"{setting}: {error}.", "bad-server") from None
