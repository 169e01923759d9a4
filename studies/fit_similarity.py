"""Find the multilingual encoder's similarity limits, on SIB-200's validation split.

Each passes the same share of edits to the English sentences as the English encoder's limit does.
"""

import csv
import io
import random

import numpy as np
import stopwordsiso

from textsiege.attackers.adapter.resource_sets import Resources
from textsiege.attackers.adapter.swaps import BAESwap, character_swaps
from textsiege.attackers.adapter.text import QuickText
from textsiege.attackers.resources.meaning import SENTENCE_ENCODER, Pair
from textsiege.attackers.threats import SIMILARITIES
from textsiege.bench.config.languages import HELPER_MODELS
from textsiege.core.typos import letters_of, misspelt
from textsiege.tasks.data.files import download
from textsiege.victims.transformer.hub import find_model
from textsiege.victims.transformer.packed import packed_states

SIB200 = (
    "https://raw.githubusercontent.com/dadelani/sib-200/"
    "593cea88519930f776c1a4a1980b6a35b39dca57/data/annotated/{}/dev.tsv"
)
LANGUAGES = {
    "en": "eng_Latn",
    "de": "deu_Latn",
    "ru": "rus_Cyrl",
    "zh": "zho_Hans",
    "ar": "arb_Arab",
}
SWAPS_PER_TEXT, WINDOW, TYPO_RATE = 4, 15, 0.5


def edited_pairs(language: str, resources: Resources) -> dict[str, list[Pair]]:
    """By the recipe whose limit they meet. TextFooler's is the preset's, so it meets typos too."""
    sheet = download(SIB200.format(LANGUAGES[language]), language).read_text("utf-8")
    texts = [row["text"] for row in csv.DictReader(io.StringIO(sheet), delimiter="\t")]
    stopwords = stopwordsiso.stopwords(language)
    masked_lm = BAESwap(resources.masked_lm, 50, is_english=False)
    swaps: list[Pair] = []
    typos: list[Pair] = []
    for text in map(QuickText, texts):
        at = random.choice(
            [n for n, word in enumerate(text.words) if word.lower() not in stopwords]
        )
        for pairs, makers in (swaps, [masked_lm]), (typos, character_swaps(letters_of(text.text))):
            edited = [each for maker in makers for each in maker(text, indices_to_modify=[at])]
            pairs += [
                (
                    text.text_window_around_index(at, WINDOW),
                    each.text_window_around_index(at, WINDOW),
                )
                for each in random.sample(edited, min(SWAPS_PER_TEXT, len(edited)))
            ]
    whole = [(text, misspelt(text, TYPO_RATE, 0, is_english=False)) for text in texts]
    return {"bae": swaps, "textfooler": swaps + typos, "textbugger": whole}


if __name__ == "__main__":
    random.seed(0)
    np.random.seed(0)
    masked_lm, encoder, english_encoder = (
        find_model(name, name).folder
        for name in (
            HELPER_MODELS["masked_lm"],
            HELPER_MODELS["sentence_encoder"],
            SENTENCE_ENCODER,
        )
    )
    multilingual = Resources("cpu", encoder, masked_lm, shortcut=packed_states)
    english = Resources("cpu", english_encoder, shortcut=packed_states)
    pairs = {language: edited_pairs(language, multilingual) for language in LANGUAGES}
    for recipe, own in pairs["en"].items():
        passed = np.mean(
            np.array(english.cosines(own)) >= SIMILARITIES["portable"][recipe].threshold
        )
        limit = round(float(np.quantile(multilingual.cosines(own), 1 - passed)), 2)
        print(f"{recipe}: {limit}, for the {passed:.0%} of {len(own)} that pass in English")
        for language in LANGUAGES:
            cosines = np.array(multilingual.cosines(pairs[language][recipe]))
            print(f"  {language}: {np.mean(cosines >= limit):.0%}")
