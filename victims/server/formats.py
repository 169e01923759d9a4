"""What each kind of server is sent, and how to read what it returns.

An answer is kept as it came: a list of scores, scores by name, a label, or a chat's reply.
"""

import json
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from os.path import commonprefix
from typing import Any, ClassVar

import jmespath
import numpy as np
from msgspec import Struct, convert
from scipy.special import expit

from textsiege.core.text import Text
from textsiege.victims.scores import ContractError, RawOutput, plain_answers
from textsiege.victims.settings import Http, Prompt, filled_json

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


@dataclass(frozen=True)
class Templated(Format):
    """Any JSON API. A subclass has the defaults of a well-known server."""

    body: ClassVar[dict[str, Any]] = {"texts": "{texts}"}
    expression: ClassVar[str] = "scores || labels"

    own_body: dict[str, Any] | None
    own_expression: str | None

    @property
    def takes_batches(self) -> bool:  # type: ignore[override]
        return '"{texts}"' in json.dumps(self.own_body or self.body)

    @property
    def takes_pairs(self) -> bool:  # type: ignore[override]
        if self.own_body is None:
            return type(self) is Templated
        return self.takes_batches or "{text_pair}" in json.dumps(self.own_body)

    def request(self, texts: Sequence[Text]) -> dict[str, Any]:
        return filled_json(self.own_body or self.body, texts) | self._named

    def answers(self, body: Any) -> list[Any]:
        expression = self.own_expression or self.expression
        if (found := jmespath.search(expression, body)) in (None, []):
            raise ValueError(f"it has nothing at {expression}")
        if not self.takes_batches and not (isinstance(found, list) and len(found) == 1):
            found = [found]
        if not isinstance(found, list):
            raise ValueError(f"{expression} gives no list, with an answer for each text")
        return plain_answers(found, len(found))


class Vllm(Templated):
    route = "/classify"
    body: ClassVar = {"input": "{texts}"}
    expression = "sort_by(data, &index)[*].probs"


class MLflow(Templated):
    route = "/invocations"
    body: ClassVar = {"inputs": "{texts}"}
    expression = "predictions"


class HuggingFace(Templated):
    """Its parameters go to a transformers pipeline, which otherwise gives one class's score."""

    body: ClassVar = {"inputs": "{texts}", "parameters": {"top_k": 10_000, "truncation": True}}
    expression = "@"


class KServe(Templated):
    """The Open Inference Protocol, which Triton and MLServer speak too."""

    body: ClassVar = {
        "inputs": [{"name": "text", "shape": ["{count}"], "datatype": "BYTES", "data": "{texts}"}]
    }
    expression = "outputs[0]"

    def answers(self, body: Any) -> list[Any]:
        found = jmespath.search(self.own_expression or self.expression, body)
        tensor = convert(found, _Tensor)
        rows = np.array(tensor.data, object).reshape(tensor.shape[0], -1).tolist()
        return plain_answers([row if row[1:] else row[0] for row in rows], len(rows))


class _Tensor(Struct):
    shape: list[int]
    data: list[Any]  # flat, or nested as the shape is


class _Prediction(Struct):
    label: str
    score: float


@dataclass(frozen=True)
class TextEmbeddingsInference(Format):
    route = "/predict"

    scores: str | None  # how the user says to read them

    @property
    def raw(self) -> bool:
        """Its own probabilities are a softmax, even over the labels of a multi-label model."""
        return self.scores not in ("probabilities", "percentages")

    def request(self, texts: Sequence[Text]) -> dict[str, Any]:
        # Each in a list of its own, or two texts would be read as one pair.
        inputs = [[text] if isinstance(text, str) else text for text in texts]
        return {"inputs": inputs, "truncate": True, "raw_scores": self.raw}

    def answers(self, body: Any) -> list[Any]:
        return [
            {each.label: each.score for each in row}
            if row[1:]
            else [
                float(expit(row[0].score)) if self.scores in (None, "independent") else row[0].score
            ]
            for row in convert(body, list[list[_Prediction]])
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

    messages: list[dict[str, Any]]
    logprobs: bool
    further: dict[str, Any]  # fields of the request
    wanted: list[list[str]]  # the answers of each class, if they are not its name

    def request(self, texts: Sequence[Text]) -> dict[str, Any]:
        asked = {"messages": filled_json(self.messages, texts), "temperature": 0}
        if "max_completion_tokens" not in self.further:  # a model that needs it refuses the other
            asked["max_tokens"] = MAX_REPLY_TOKENS
        scored = {"logprobs": True, "top_logprobs": MOST_LOGPROBS} if self.logprobs else {}
        return self._named | asked | scored | filled_json(self.further, texts)

    def answers(self, body: Any) -> list[Any]:
        """An option is the reply so far, and a token at which the answers differ."""
        choice = convert(convert(body, dict)["choices"], list[_Choice])[0]
        shared = commonprefix([_bare(answer) for own in self.wanted for answer in own])  # noqa: RUF071
        said, options = "", []
        for token in (choice.logprobs and choice.logprobs.content) or []:
            if not shared.startswith(_bare(said + token.token)):
                listed = (each for each in token.top_logprobs or () if each.logprob is not None)
                options = [[said + each.token, each.logprob] for each in listed]
                break
            said += token.token
        return [{"reply": choice.message.content or "", "options": options}]

    def plain(self, answer: Any, names: list[list[str]], positive: int | None) -> RawOutput:
        """The reply must be an answer. The options then give its probabilities."""
        by_class = self.wanted or [own[:1] for own in names]
        classes = {_bare(each): number for number, own in enumerate(by_class) for each in own}
        reply = _bare(answer["reply"])
        # With no tokens behind it, "No response could be made" may be a gateway's error.
        end = r"(?!\w)" if answer["options"] else r"(?! *\w)"
        if not (given := [each for each in classes if re.match(re.escape(each) + end, reply)]):
            advice = "" if reply else ". If it thinks first, turn that off with the key `request`"
            raise ContractError(
                f"it replied {answer['reply']!r:.60}, which is none of the answers{advice}"
            )
        chances = [0.0] * len(by_class)
        for said, logprob in answer["options"]:
            start = _bare(said)
            started = {number for each, number in classes.items() if each.startswith(start)}
            if len(started) == 1 and (start not in ONE_LETTER_WORDS or start in classes):
                chances[started.pop()] += math.exp(logprob)
        logprobs = [logprob for _, logprob in answer["options"]]
        if not logprobs or max(chances) < math.exp(max(logprobs)):
            return names[classes[max(given, key=len)]][0]
        # An answer that is not listed is no likelier than the last that is.
        chances = [chance or math.exp(min(logprobs)) / 2 for chance in chances]
        return [chance / sum(chances) for chance in chances]


def _bare(text: str) -> str:
    return " ".join(text.strip(" \t\r\n\"'*`").casefold().split())


_TEMPLATED = {
    "textsiege": Templated,
    "vllm": Vllm,
    "mlflow": MLflow,
    "kserve": KServe,
    "huggingface": HuggingFace,
}


def format_of(server: Http | Prompt) -> Format:
    further = server.request or {}
    if isinstance(server, Prompt):
        arguments = server.chat_template_kwargs
        further = ({"chat_template_kwargs": arguments} if arguments else {}) | further
        return Chat(server.model, server.chat, server.logprobs, further, server.answers_by_class)
    match server.format:
        case "openai-chat":
            return Chat(
                server.model, [{"role": "user", "content": "{text}"}], server.logprobs, further, []
            )
        case "openai-moderation":
            return Moderation(server.model)
        case "tei":
            return TextEmbeddingsInference(None, server.scores)
        case "textsiege" if not (server.request or server.response):
            return Format(server.model)
        case name:
            return _TEMPLATED[name](server.model, server.request, server.response)
