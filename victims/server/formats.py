"""What each kind of server is sent, and how to read what it returns.

An answer is kept as it came: a list of scores, scores by name, a label, or a chat's reply.
"""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from msgspec import Struct, convert

from textsiege.core.text import Text
from textsiege.victims.scores import ContractError, RawOutput
from textsiege.victims.settings import Http, Prompt, filled

MAX_REPLY_TOKENS = 16
MOST_LOGPROBS = 20  # that OpenAI gives for a token
ONE_LETTER_WORDS = ("i", "a")  # which start a refusal far more often than an answer


@dataclass(frozen=True)
class Format:
    """Its fields are all that bears on the answers, beside the URL."""

    route: ClassVar[str] = ""  # added to a URL that has none
    takes_batches: ClassVar[bool] = True
    takes_pairs: ClassVar[bool] = True
    fields: ClassVar[tuple[str, ...]] = ()  # of its answers, as they are stored

    model: str | None

    def request(self, texts: Sequence[Text]) -> dict[str, Any]:
        return {"texts": texts} | self._named

    def answers(self, body: Any) -> list[Any]:
        """Raises ValueError or LookupError if the body is not of this format."""
        reply = convert(body, _Reply)
        if answers := reply.scores or reply.labels:
            return list(answers)
        raise ValueError('it has neither "scores" nor "labels"')

    def plain(self, answer: Any, names: list[list[str]], positive: int | None) -> RawOutput:
        """A stored answer as a user's function might give it. `names` has each class's."""
        return answer[0] if isinstance(answer, list) and len(answer) == 1 else answer

    @property
    def _named(self) -> dict[str, str]:
        return {"model": self.model} if self.model else {}


class _Reply(Struct):
    scores: list[float | list[float] | dict[str, float]] | None = None
    labels: list[str | int | bool] | None = None


class _Prediction(Struct):
    label: str
    score: float


class TextEmbeddingsInference(Format):
    route = "/predict"

    def request(self, texts: Sequence[Text]) -> dict[str, Any]:
        # Each in a list of its own, or two texts would be read as one pair.
        inputs = [[text] if isinstance(text, str) else text for text in texts]
        return {"inputs": inputs, "truncate": True}

    def answers(self, body: Any) -> list[Any]:
        rows = convert(body, list[list[_Prediction]])
        return [
            {each.label: each.score for each in row} if row[1:] else [row[0].score] for row in rows
        ]


class _Moderated(Struct):
    category_scores: dict[str, float | None]


class Moderation(Format):
    route = "/v1/moderations"
    takes_pairs = False

    def request(self, texts: Sequence[Text]) -> dict[str, Any]:
        return {"input": texts} | self._named

    def answers(self, body: Any) -> list[Any]:
        results = convert(convert(body, dict)["results"], list[_Moderated])
        return [
            {name: score for name, score in each.category_scores.items() if score is not None}
            for each in results
        ]

    def plain(self, answer: Any, names: list[list[str]], positive: int | None) -> RawOutput:
        """That of the positive class's category, or else of the highest."""
        assert positive is not None
        category = category_of(answer, names[positive])
        return answer[category] if category else max(answer.values())


def category_of(answer: dict[str, float], names: list[str]) -> str | None:
    return next((each for each in answer if each.casefold() in map(str.casefold, names)), None)


class _Option(Struct):
    token: str
    logprob: float | None = None


class _Token(Struct):
    token: str
    top_logprobs: list[_Option] | None = None


class _Logprobs(Struct):
    content: list[_Token] | None = None


class _Message(Struct):
    content: str | None = None


class _Choice(Struct):
    message: _Message
    logprobs: _Logprobs | None = None


@dataclass(frozen=True)
class Chat(Format):
    route = "/v1/chat/completions"
    takes_batches = False
    fields = ("reply", "options")

    template: str
    logprobs: bool

    def request(self, texts: Sequence[Text]) -> dict[str, Any]:
        [text] = texts
        messages = [{"role": "user", "content": filled(self.template, text)}]
        asked = {"messages": messages, "temperature": 0, "max_tokens": MAX_REPLY_TOKENS}
        scored = {"logprobs": True, "top_logprobs": MOST_LOGPROBS} if self.logprobs else {}
        return self._named | asked | scored

    def answers(self, body: Any) -> list[Any]:
        choice = convert(convert(body, dict)["choices"], list[_Choice])[0]
        tokens = (choice.logprobs and choice.logprobs.content) or []
        first = next((each.top_logprobs for each in tokens if _bare(each.token)), None)
        options = [[each.token, each.logprob] for each in first or () if each.logprob is not None]
        return [{"reply": choice.message.content or "", "options": options}]

    def plain(self, answer: Any, names: list[list[str]], positive: int | None) -> RawOutput:
        """The reply must be an answer. The first token's options then give its probabilities."""
        wanted = [_bare(each[0]) for each in names]
        reply = _bare(answer["reply"])
        # With no tokens behind it, "No response could be made" may be a gateway's error.
        end = r"(?!\w)" if answer["options"] else r"(?! *\w)"
        given = [each for each in wanted if re.match(re.escape(each) + end, reply)]
        if not given:
            raise ContractError(f"it replied {answer['reply']!r:.60}, which is none of the answers")
        chances = [0.0] * len(wanted)
        for token, logprob in answer["options"]:
            start = _bare(token)
            started = [n for n, each in enumerate(wanted) if each.startswith(start)]
            if len(started) == 1 and (start not in ONE_LETTER_WORDS or start in wanted):
                chances[started[0]] += math.exp(logprob)
        logprobs = [logprob for _, logprob in answer["options"]]
        if not logprobs or max(chances) < math.exp(max(logprobs)):
            return names[wanted.index(max(given, key=len))][0]
        # An answer that is not listed is no likelier than the last that is.
        chances = [chance or math.exp(min(logprobs)) / 2 for chance in chances]
        return [chance / sum(chances) for chance in chances]


def _bare(text: str) -> str:
    return text.strip(" \t\r\n\"'*`").casefold()


def format_of(server: Http | Prompt) -> Format:
    if isinstance(server, Prompt):
        return Chat(server.model, server.template, server.logprobs)
    if server.format == "openai-chat":
        return Chat(server.model, "{text}", server.logprobs)
    kinds = {"textsiege": Format, "tei": TextEmbeddingsInference, "openai-moderation": Moderation}
    return kinds[server.format](server.model)
