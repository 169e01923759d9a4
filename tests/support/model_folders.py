"""Tiny language models, and edits to the JSON files of a model's folder."""

import json

import transformers

from support.tiny_classifiers import new_pair


def language_model(family, **changes):
    config = new_pair(family, **changes)[0].config
    kind = "Seq2SeqLM" if config.is_encoder_decoder else "CausalLM"
    return getattr(transformers, f"AutoModelFor{kind}").from_config(config).eval()


def edit(file, dropped=(), **changes):
    settings = json.loads(file.read_text())
    file.write_text(json.dumps({k: v for k, v in settings.items() if k not in dropped} | changes))
