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
from textsiege.defenders.victims.answers import ContractError
from textsiege.defenders.victims.deployed import Http, Prompt, filled

MAX_REPLY_TOKENS = 16
MOST_LOGPROBS = 20  # that OpenAI gives for a token


@dataclass(frozen=True)
class Format:
    """Its fields are all that bears on the answers, beside the URL."""

    route: ClassVar[str] = ""  # added to a URL that has none
    takes_batches: ClassVar[bool] = True
    takes_pairs: ClassVar[bool] = True

    model: str | None

    def request(self, texts: Sequence[Text]) -> dict[str, Any]:
        return {"texts": texts} | self._named

    def answers(self, body: Any) -> list[Any]:
        """Raises ValueError or LookupError if the body is not of this format."""
        reply = convert(body, _Reply)
        if answers := reply.scores or reply.labels:
            return list(answers)
        raise ValueError('it has neither "scores" nor "labels"')

    def gives_scores(self, answer: Any) -> bool:
        return not isinstance(answer, str | int)

    def scores(self, answer: Any, labels: list[list[str]], positive: int | None) -> Any:
        """The answer as a user's function might give it. `labels` has each class's names."""
        if self.gives_scores(answer):
            return answer[0] if isinstance(answer, list) and len(answer) == 1 else answer
        named = [str(answer).casefold() in map(str.casefold, names) for names in labels]
        if isinstance(answer, bool) and positive is not None and not any(named):
            return float(answer)  # whether it is flagged
        if isinstance(answer, str) and positive is not None and not any(named):
            named[positive == 0] = True  # a detector may call the rest what it likes
        if isinstance(answer, int) and 0 <= answer < len(labels) and not any(named):
            named[answer] = True
        if not any(named):
            raise ContractError(f"it gave the label {answer!r:.60}, which is none of the classes")
        return list(map(float, named))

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

    def scores(self, answer: Any, labels: list[list[str]], positive: int | None) -> Any:
        """That of the positive class's category, or else of the highest."""
        assert positive is not None
        category = category_of(answer, labels[positive])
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

    def gives_scores(self, answer: Any) -> bool:
        return bool(answer["options"])

    def scores(self, answer: Any, labels: list[list[str]], positive: int | None) -> Any:
        """By the options for the first token, if the likeliest starts one class's answer alone."""
        wanted = [_bare(names[0]) for names in labels]
        chances = [0.0] * len(wanted)
        for token, logprob in answer["options"]:
            started = [n for n, each in enumerate(wanted) if each.startswith(_bare(token))]
            if len(started) == 1:
                chances[started[0]] += math.exp(logprob)
        if answer["options"] and max(chances) >= math.exp(max(n for _, n in answer["options"])):
            # An answer that is not listed is no likelier than the last that is.
            least = math.exp(min(logprob for _, logprob in answer["options"]))
            chances = [chance or least / 2 for chance in chances]
            return [chance / sum(chances) for chance in chances]
        reply = _bare(answer["reply"])
        given = [each for each in wanted if re.match(rf"{re.escape(each)}(?!\w)", reply)]
        if not given:
            raise ContractError(f"it replied {answer['reply']!r:.60}, which is none of the answers")
        return [float(each == max(given, key=len)) for each in wanted]


def _bare(text: str) -> str:
    return text.strip(" \t\r\n\"'*`").casefold()


def format_of(server: Http | Prompt) -> Format:
    if isinstance(server, Prompt):
        return Chat(server.model, server.template, server.logprobs)
    if server.format == "openai-chat":
        return Chat(server.model, "{text}", server.logprobs)
    kinds = {"textsiege": Format, "tei": TextEmbeddingsInference, "openai-moderation": Moderation}
    return kinds[server.format](server.model)
