"""A stored mimic of any kind, told by the names of its weights."""

from pathlib import Path

from safetensors.torch import load_file

from textsiege.defenders.model.attention_mimic import AttentionMimic
from textsiege.defenders.model.clean_mimics import BagOfSubstrings, KvqFh, Mimick
from textsiege.defenders.model.ngram_mimic import NgramMimic
from textsiege.victims.transformer.add_ons import KEEPS_CASE, Mimic

_CLEAN = {"out.2.weight": Mimick, "substrings.weight": BagOfSubstrings, "hashed.weight": KvqFh}


def read_mimic(path: Path) -> Mimic:
    weights = load_file(path)
    keeps_case = weights.pop(KEEPS_CASE, None) is not None
    mimic: Mimic
    if "known" in weights:
        [table] = _CLEAN.keys() & weights.keys()
        mimic = _CLEAN[table](weights["known"], weights[table].shape[1])
    elif "ngrams.weight" in weights:
        mimic = NgramMimic(*weights["ngrams.weight"].shape)
    else:
        mimic = AttentionMimic(*weights["symbols.weight"].shape)
    mimic.load_state_dict(weights)
    mimic.keeps_case = keeps_case
    return mimic.requires_grad_(False).eval()
