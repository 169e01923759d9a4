"""A language model as a classifier. A class's logit is the log-probability of its answer."""

from collections.abc import Sequence
from functools import lru_cache, partial
from itertools import chain, takewhile
from pathlib import Path
from typing import Any

import numpy as np
import torch
from jinja2 import TemplateError
from torch import Tensor
from transformers import AutoModelForCausalLM, AutoModelForSeq2SeqLM, DynamicCache

from textsiege.core.errors import ModelError, first_line, is_system_error
from textsiege.core.text import Text, fields_of
from textsiege.core.victim import Victim
from textsiege.victims.settings import Prompt, filled, filled_json
from textsiege.victims.transformer.batching import TokenBudget, score_with_cache
from textsiege.victims.transformer.loading import read_config, read_tokenizer, read_weights
from textsiege.victims.transformer.tokens import Tokens

PROBE = "Good morning, how are you?"
MOST_BREAKS = 2
LEAST_SHARE = 0.01  # of the probability, that the answers must have
SHOWN_TOKENS = 6
MOST_ROWS = 64  # in a batch, since each has its own copy of the template's keys and values


class PromptedVictim(Victim):
    def __init__(self, model: Any, tokenizer: Any, prompt: Prompt) -> None:
        self.model = model.eval()
        self.passes: int = 0
        self._tokenizer = tokenizer
        self._prompt = prompt
        self._budget = TokenBudget()
        self._lead: list[int] = []  # line breaks that every reply starts with
        by_class = prompt.answers_by_class
        self._answers = tokenizer([*chain(*by_class)], add_special_tokens=False)["input_ids"]
        self._class_ends = np.cumsum(list(map(len, by_class)))[:-1]
        if not all(self._answers) or len(set(map(tuple, self._answers))) < len(self._answers):
            raise ModelError("its tokenizer cannot tell the answers apart. Choose others.")
        self._chats = bool(prompt.chat_template and tokenizer.chat_template)
        if not self._chats and (prompt.system or prompt.messages or prompt.chat_template_kwargs):
            raise ModelError("it has no chat template. Write its whole prompt as `template`.")
        first, second = self._encoded(["a", "1"])
        if first == second:
            raise ModelError(
                "its chat template drops the text. It may want the content in parts: messages = "
                '[{ role = "user", content = [{ type = "text", text = "{text}" }] }]',
                "template-drops-text",
            )

    @property
    def prompting(self) -> str:
        return "in its chat template" if self._chats else "with no chat template"

    @torch.no_grad()
    def unlikely_answers(self, texts: Sequence[Text]) -> str | None:
        """A warning, if the model would say something else than any answer."""
        share = float(np.exp(np.logaddexp.reduce(self.logits(texts), axis=1)).mean())
        if share >= LEAST_SHARE:
            return None
        reply = self._tokenizer.decode([*self._lead, *self._reply(texts[0], SHOWN_TOKENS)])
        return (
            f"its answers have a probability of only {share:.1g} between them, so its scores may "
            f"mean little. Its likeliest reply starts {reply!r}. Write the answers as it would."
        )

    @torch.no_grad()
    def _reply(self, text: Text, count: int) -> list[int]:
        """Greedy, and without `generate`, which would obey the model's own sampling settings."""
        [prompt] = self._encoded([text])
        reply: list[int] = []
        while len(reply) < count and self._tokenizer.eos_token_id not in reply:
            reply.append(int(self._next_logits(prompt, reply).argmax()))
        return reply

    def _next_logits(self, prompt: list[int], reply: list[int]) -> Tensor:
        raise NotImplementedError

    def logits(
        self, texts: Sequence[Text], seen: dict[bytes, np.ndarray] | None = None
    ) -> np.ndarray:
        self.passes += len(texts)
        return score_with_cache(texts, self._by_class, seen)

    def _by_class(self, texts: list[Text]) -> np.ndarray:
        groups = np.split(self._scored(texts), self._class_ends, axis=1)
        return np.stack([np.logaddexp.reduce(group, axis=1) for group in groups], axis=1)

    def _scored(self, texts: list[Text]) -> np.ndarray:
        """The log-probability of each answer."""
        raise NotImplementedError

    def _encoded(self, texts: Sequence[Text]) -> list[list[int]]:
        """Each whole prompt, since a text's first token may merge with the template's last."""
        prompt, texts = self._prompt, list(map(self._shortened, texts))
        if not self._chats:
            rows = self._tokenizer([filled(prompt.template, text) for text in texts])["input_ids"]
        else:
            options = {"add_generation_prompt": True, "return_dict": True}
            chats = [filled_json(prompt.chat, [text]) for text in texts]
            try:
                rows = self._tokenizer.apply_chat_template(
                    chats, **(prompt.chat_template_kwargs or {}) | options
                )["input_ids"]
            except (TemplateError, TypeError) as error:
                raise ModelError(
                    f"its chat template refuses the chat ({first_line(error)}). Check `system`, "
                    "`messages` and `chat_template_kwargs`."
                ) from error
        return [row + self._lead for row in rows]

    def _shortened(self, text: Text) -> Text:
        """Only the text is cut, so that the question after it is still asked."""
        most = self._prompt.max_length

        def start(part: str) -> str:
            if len(part.encode()) < most:
                return part
            ids = self._tokenizer(part[: 100 * most], add_special_tokens=False)["input_ids"]
            is_whole = len(ids) <= most and len(part) <= 100 * most
            return part if is_whole else self._tokenizer.decode(ids[:most])

        first, *second = map(start, fields_of(text))
        return (first, second[0]) if second else first

    def _in_batches(self, rows: list[list[int]], run: Any) -> np.ndarray:
        """Rows of one length at a time, so that nothing is padded."""
        device = self.model.device
        logits = np.empty((len(rows), len(self._answers)))

        def scores(batch: list[Tokens]) -> Tensor:
            ids = torch.tensor([row.ids for row in batch], device=device)
            return torch.cat([run(part) for part in ids.split(MOST_ROWS)])

        tokens = [Tokens(ids, []) for ids in rows]
        for numbers, found in self._budget.batches(tokens, scores, device, mixed_lengths=False):
            logits[numbers] = found.cpu().double().numpy()
        if not np.isfinite(logits).all():
            raise FloatingPointError("the model gave logits that are not finite")
        return logits


def _log_probability(logits: Tensor, tokens: list[int]) -> Tensor:
    """Of these tokens in turn, given the logits before each."""
    return logits.float().log_softmax(dim=-1)[:, range(len(tokens)), tokens].sum(dim=1)


def _is_break(token: str) -> bool:
    return token.isspace() and "\n" in token


def _shared_length(first: list[int], second: list[int]) -> int:
    differing = (n for n, pair in enumerate(zip(first, second, strict=False)) if pair[0] != pair[1])
    return next(differing, min(len(first), len(second)))


class CausalVictim(PromptedVictim):
    """The keys and values of the template's start are computed once."""

    def __init__(self, model: Any, tokenizer: Any, prompt: Prompt) -> None:
        super().__init__(model, tokenizer, prompt)
        if not any(answer[0].isspace() for own in prompt.answers_by_class for answer in own):
            reply = self._reply(PROBE, MOST_BREAKS)
            self._lead = list(takewhile(lambda token: _is_break(tokenizer.decode([token])), reply))
        first, second = self._encoded(["a", "1"])
        self._start = first[: _shared_length(first, second)]
        self._states: list[tuple[Tensor, Tensor]] = []
        self._has_cache = self._cache_start()

    @torch.no_grad()
    def _cache_start(self) -> bool:
        """False for a model whose state is more than keys and values, as a recurrent one's is."""
        [row] = self._encoded([PROBE])
        ids, shared = self._tensor(row), _shared_length(self._start, row[:-1])
        plain = self._uncached(ids)
        try:
            if self._start:
                cache = DynamicCache()
                self.model.base_model(
                    self._tensor(self._start), past_key_values=cache, use_cache=True
                )
                self._states = [(layer.keys, layer.values) for layer in cache.layers]
            cached = self._after_start(shared, ids[:, shared:])
        except Exception as error:  # each architecture fails in a way of its own
            if is_system_error(error):
                raise
            return False
        tolerance = 1e-3 if self.model.dtype == torch.float32 else 0.05
        return bool(torch.allclose(cached, plain, rtol=tolerance, atol=tolerance))

    def _tensor(self, ids: list[int]) -> Tensor:
        return torch.tensor([ids], device=self.model.device)

    def _next_logits(self, prompt: list[int], reply: list[int]) -> Tensor:
        return self.model(self._tensor(prompt + reply), use_cache=False).logits[0, -1]

    def _uncached(self, ids: Tensor) -> Tensor:
        @lru_cache
        def logits(*begun: int) -> Tensor:
            whole = torch.cat([ids, ids.new_tensor(begun).expand(len(ids), -1)], dim=1)
            kept = len(begun) + 1
            return self.model(whole, use_cache=False, logits_to_keep=kept).logits[:, -kept:]

        return torch.stack(
            [_log_probability(logits(*each[:-1]), each) for each in self._answers], dim=1
        )

    def _scored(self, texts: list[Text]) -> np.ndarray:
        rows = self._encoded(texts)
        if not self._has_cache:
            return self._in_batches(rows, self._uncached)
        shared = np.array([_shared_length(self._start, row[:-1]) for row in rows])
        logits = np.empty((len(rows), len(self._answers)))
        for length in np.unique(shared).tolist():
            [numbers] = np.nonzero(shared == length)
            rests = [rows[number][length:] for number in numbers]
            logits[numbers] = self._in_batches(rests, partial(self._after_start, length))
        return logits

    def _after_start(self, length: int, ids: Tensor) -> Tensor:
        cache = DynamicCache()
        for layer, states in enumerate(self._states if length else ()):
            keys, values = (each[:, :, :length].expand(len(ids), -1, -1, -1) for each in states)
            cache.update(keys, values, layer)
        last = self.model(ids, past_key_values=cache, use_cache=True, logits_to_keep=1).logits[
            :, -1:
        ]
        scores = []
        for answer in self._answers:
            logits = last
            if answer[1:]:
                begun = ids.new_tensor(answer[:-1]).expand(len(ids), -1)
                later = self.model(begun, past_key_values=cache, use_cache=True).logits
                logits = torch.cat([last, later], dim=1)
                cache.crop(-begun.shape[1])
            scores.append(_log_probability(logits, answer))
        return torch.stack(scores, dim=1)


class Seq2SeqVictim(PromptedVictim):
    """The encoder reads in both directions, so no part of the template can be reused."""

    def _scored(self, texts: list[Text]) -> np.ndarray:
        return self._in_batches(self._encoded(texts), self._decoded)

    def _next_logits(self, prompt: list[int], reply: list[int]) -> Tensor:
        rows = prompt, [self.model.config.decoder_start_token_id, *reply]
        ids, begun = (torch.tensor([row], device=self.model.device) for row in rows)
        return self.model(ids, decoder_input_ids=begun, use_cache=False).logits[0, -1]

    def _decoded(self, ids: Tensor) -> Tensor:
        encoded = self.model.get_encoder()(input_ids=ids)
        start = self.model.config.decoder_start_token_id
        by_beginning: dict[tuple[int, ...], Tensor] = {}
        scores = []
        for answer in self._answers:
            if (begun := (start, *answer[:-1])) not in by_beginning:
                inputs = ids.new_tensor(begun).expand(len(ids), -1)
                outputs = self.model(
                    encoder_outputs=encoded, decoder_input_ids=inputs, use_cache=False
                )
                by_beginning[begun] = outputs.logits
            scores.append(_log_probability(by_beginning[begun], answer))
        return torch.stack(scores, dim=1)


def load_prompted(folder: Path, prompt: Prompt, device: str) -> PromptedVictim:
    config = read_config(folder)
    is_seq2seq = config.is_encoder_decoder
    text_config = config.get_text_config()
    if getattr(text_config, "attention_chunk_size", 0) is None:  # Llama Guard 4 has no chunks
        text_config.attention_chunk_size = text_config.max_position_embeddings
    # On a GPU an 8B guard fits only in its own type, and need not pass through main memory.
    placing = {} if device == "cpu" else {"dtype": "auto", "device_map": device}
    auto_model = AutoModelForSeq2SeqLM if is_seq2seq else AutoModelForCausalLM
    model, missing = read_weights(folder, auto_model, config, **placing)
    kinds = " ".join(config.architectures or ())
    if missing or "MaskedLM" in kinds or "Classification" in kinds:
        raise ModelError(
            'it is not a model that writes text. For a classifier, use the kind "checkpoint".'
        )
    victim = Seq2SeqVictim if is_seq2seq else CausalVictim
    return victim(model, read_tokenizer(folder, config), prompt)
