"""Victims that a user brings, and that nothing here trains."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import numpy as np

from textsiege.core.text import Text, fields_of
from textsiege.victims.transformer.outputs import class_names, is_multi_label

if TYPE_CHECKING:
    from textsiege.core.text import Text
    from textsiege.victims.transformer.classifier import Classifier

ScoreKind = Literal["probabilities", "percentages", "logits", "independent"]


class ExternalVictim:
    """A victim that is not a `Defender`, with the attributes that a run reads from one."""

    caveat: ClassVar[str] = ""
    note: ClassVar[str] = ""


@dataclass(frozen=True)
class Checkpoint(ExternalVictim):
    """A classifier that is already trained: a hub name or a folder."""

    randomised: ClassVar[bool] = False
    changes_prediction: ClassVar[bool] = False
    has_gradients: ClassVar[bool] = True

    path: str


@dataclass(frozen=True)
class ServerOrLanguageModel(ExternalVictim):
    """A server or a language model, which is asked in a way of its own."""

    randomised: ClassVar[bool] = False
    changes_prediction: ClassVar[bool] = True
    has_gradients: ClassVar[bool] = False


@dataclass(frozen=True, kw_only=True)
class BlackBox:
    """The keys of a victim whose weights cannot be seen: a function or a server."""

    version: str | None = None  # while it stays the same, stored answers are reused
    scores: ScoreKind | None = None  # what its numbers are, where that is ambiguous
    negatives: list[str] | None = None  # a detector's further labels that mean "not flagged"
    max_queries: int | None = field(default=None, metadata={"min": 1})  # of one command


@dataclass(frozen=True)
class Function(ExternalVictim):
    """Any function from a list of texts to a row of scores for each."""

    changes_prediction: ClassVar[bool] = True

    call: Callable[[list[Text]], Any]
    classes: list[str] | None = None  # of its columns, if it says
    randomised: bool = False
    behind: Classifier | None = None  # the model whose own `logits` it is, if it is one
    config: Any = None  # of a transformers pipeline's model
    settings: BlackBox = field(default_factory=BlackBox)

    @property
    def has_gradients(self) -> bool:
        return self.behind is not None

    @classmethod
    def of(cls, call: Callable[[list[Text]], Any], settings: BlackBox | None = None) -> Function:
        settings = settings or BlackBox()
        if labels := _labels_of_pipeline(call):
            config = call.model.config  # type: ignore[attr-defined]
            kind: ScoreKind = "independent" if is_multi_label(config) else "probabilities"
            settings = replace(settings, scores=settings.scores or kind)
            return cls(partial(_scores_of_pipeline, call), labels, config=config, settings=settings)
        # A method of a scikit-learn estimator knows its classes.
        classes = getattr(getattr(call, "__self__", call), "classes_", None)
        names = None if classes is None else list(map(str, classes))
        if getattr(call, "__name__", "") == "decision_function" and len(names or ()) == 2:
            return cls(partial(_scores_of_margins, call), names, settings=settings)
        return cls(call, names, bool(getattr(call, "randomised", False)), settings=settings)


def _scores_of_margins(decision_function: Any, texts: list[Text]) -> np.ndarray:
    """Between two classes, scikit-learn gives one margin: the log-odds of the second."""
    margins = decision_function(texts)
    return np.stack([-margins, margins], axis=1) / 2 if margins.ndim == 1 else margins


def _labels_of_pipeline(scores: Any) -> list[str]:
    """The classes of a transformers text-classification pipeline, or nothing for anything else."""
    # By name, since importing the pipelines takes seconds. One built by hand has no `task`.
    if all(kind.__name__ != "TextClassificationPipeline" for kind in type(scores).__mro__):
        return []
    return class_names(scores.model.config)


def _scores_of_pipeline(pipeline: Any, texts: list[Text]) -> list[list[float]]:
    config = pipeline.model.config
    has_sigmoids = config.num_labels == 1 or is_multi_label(config)
    inputs = [
        text if isinstance(text, str) else {"text": text[0], "text_pair": text[1]} for text in texts
    ]
    function = "sigmoid" if has_sigmoids else "softmax"
    answers = pipeline(inputs, top_k=None, truncation=True, function_to_apply=function)
    if config.num_labels == 1:
        return [[1 - only["score"], only["score"]] for [only] in answers]
    by_name = ({each["label"]: each["score"] for each in answer} for answer in answers)
    return [[scores[name] for name in class_names(config)] for scores in by_name]


FormatName = Literal[
    "textsiege", "tei", "vllm", "mlflow", "kserve", "huggingface", "openai-moderation",
    "openai-chat",
]  # fmt: skip
HEADER_FROM_ENV = re.compile(r"\s*([\w-]+)\s*=\s*(\w+ )?\$?([A-Za-z_]\w*)\s*", re.ASCII)
SECRET = {"secret": True}  # no message shows the value, and no sweep puts it in a name
UNUSED_KEYS: dict[str, Sequence[str]] = {  # by format. Any other has no use for `logprobs`
    "tei": ["logprobs", "model", "negatives", "request", "response"],
    "openai-moderation": ["logprobs", "negatives", "request", "response"],
    "openai-chat": ["batch_size", "scores", "negatives"],
    **dict.fromkeys(("mlflow", "kserve", "huggingface"), ("logprobs", "model")),
}
_ADDRESS = re.compile(
    r"https?://([\w.-]+|\[[\da-f:.]+\])(:[1-9]\d{0,4})?([/?#]\S*)?", re.IGNORECASE
)
_SLOT = re.compile(r"\{text(_pair)?\}")


@dataclass(frozen=True, kw_only=True)
class Server(ServerOrLanguageModel, BlackBox):
    """How to reach a server."""

    url: str | None = field(default=None, metadata=SECRET)
    model: str | None = None  # as the server calls it
    headers_from_env: list[str] | None = field(default=None, metadata=SECRET)
    batch_size: int = field(default=32, metadata={"min": 1, "max": 10_000})
    concurrency: int = field(default=4, metadata={"min": 1, "max": 256})
    requests_per_second: float | None = field(default=None, metadata={"min": 0.001})
    request_timeout: float = field(default=60.0, metadata={"above": 0, "max": 86_400})  # seconds
    # The body, as JSON with "{text}" or "{texts}". For a chat route, fields to add or replace.
    request: dict[str, Any] | None = None
    logprobs: bool = True  # ask a chat route for them

    def __post_init__(self) -> None:
        if not all(map(HEADER_FROM_ENV.fullmatch, self.headers_from_env or ())):
            raise ValueError(
                'write each of headers_from_env as "Header=VARIABLE" or "Authorization=Bearer '
                "VARIABLE\", with the variable's name and not its value"
            )
        if self.url is not None and not _ADDRESS.fullmatch(self.url):
            raise ValueError(
                "url must be http:// or https://, a host, and any port, path and query. Give a "
                "user and password by headers_from_env"
            )

    def refuse_given(self, keys: Iterable[str], reason: str) -> None:
        """Refuse a key that would have no effect."""
        defaults = {each.name: each.default for each in fields(self)}
        for key in keys:
            if getattr(self, key) != defaults[key]:
                raise ValueError(f"{key} has no effect {reason}. Leave it out")


@dataclass(frozen=True, kw_only=True)
class Http(Server):
    """A classifier, moderation route or chat guard behind a URL."""

    url: str = field(metadata=SECRET)
    format: FormatName = "textsiege"
    response: str | None = None  # a JMESPath expression for the answers

    def __post_init__(self) -> None:
        super().__post_init__()
        is_chat = self.format == "openai-chat"
        unused = [*UNUSED_KEYS.get(self.format, ["logprobs"]), *["response"] * is_chat]
        self.refuse_given(unused, f'in the format "{self.format}"')
        if self.request is not None and not is_chat:
            self.refuse_given(["model"], "beside request, which is the whole body")
            written = json.dumps(self.request, default=str)
            if ("{text}" in written) == ('"{texts}"' in written):
                raise ValueError('request needs either "{texts}" as a whole value, or {text}')
        if self.response is not None:
            import jmespath

            try:
                jmespath.compile(self.response)
            except ValueError:
                raise ValueError('response must be JMESPath, such as "results[*].score"') from None


@dataclass(frozen=True, kw_only=True)
class Prompt(Server):
    """A language model that is asked for the class, here or through a chat route."""

    path: str | None = None
    template: str = "{text}"  # the user's message
    answers: list[Any]  # for each class: its answer, or a list of them
    system: str | None = None
    messages: list[dict[str, Any]] | None = None  # the whole chat, in place of those two
    chat_template: bool = True  # false: the model reads the bare `template`
    chat_template_kwargs: dict[str, Any] | None = None
    max_length: int = field(default=512, metadata={"min": 1})  # of the text, in tokens

    @property
    def answers_by_class(self) -> list[list[str]]:
        """A number may be an answer, as in answers = [0, 1]."""
        return [list(map(str, each if isinstance(each, list) else [each])) for each in self.answers]

    @property
    def chat(self) -> list[dict[str, Any]]:
        system = [{"role": "system", "content": self.system}] if self.system else []
        return self.messages or [*system, {"role": "user", "content": self.template}]

    def __post_init__(self) -> None:
        super().__post_init__()
        if (self.path is None) == (self.url is None):
            raise ValueError("give either a path or a url")
        if self.messages is not None:
            self.refuse_given(["template", "system"], "beside messages")
            if not all({"role", "content"} <= each.keys() for each in self.messages):
                raise ValueError("each of messages needs a role and a content")
        if not self.chat_template:
            self.refuse_given(
                ["system", "messages", "chat_template_kwargs", "url"], "with no chat template"
            )
        if "{text}" not in json.dumps(self.chat, default=str):
            raise ValueError(f"{'messages' if self.messages else 'template'} needs {{text}}")
        written = [
            answer.strip().casefold() for own in self.answers_by_class for answer in own or [""]
        ]
        if len(set(written) - {""}) < len(written):
            raise ValueError("answers must all differ, and none may be empty")
        if self.url:
            self.refuse_given([*UNUSED_KEYS["openai-chat"], "max_length"], "on a chat route")
        else:
            self.refuse_given((each.name for each in fields(Server)), "without a url")


@dataclass(frozen=True)
class ZeroShot(ServerOrLanguageModel):
    """An entailment model that is asked whether a text implies each class."""

    path: str
    template: str = "This example is {label}."
    labels: list[str] | None = None  # the words for each class; unset: its name

    def __post_init__(self) -> None:
        if "{label}" not in self.template:
            raise ValueError("template needs {label}")


def filled(template: str, text: Text) -> str:
    """In one pass, so that braces in the template or the text stay as they are."""
    texts = fields_of(text)
    return _SLOT.sub(lambda slot: texts[-1] if slot[1] else texts[0], template)


def filled_json(template: Any, texts: Sequence[Text]) -> Any:
    """A text only ever becomes a JSON value, or a part of one."""
    if isinstance(template, dict):
        return {key: filled_json(value, texts) for key, value in template.items()}
    if isinstance(template, list):
        return [filled_json(value, texts) for value in template]
    if not isinstance(template, str):
        return template
    return {"{texts}": list(texts), "{count}": len(texts)}.get(template) or filled(
        template, texts[0]
    )
