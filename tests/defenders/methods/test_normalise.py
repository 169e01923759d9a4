import random

import pytest

from textsiege.core.disguises import TRICKS, disguises_of
from textsiege.defenders.methods.normalise import normalise

WORDS = [
    "free",
    "Claim",
    "WINNER",
    "urgent",
    "prize",
    "mobile",
    "customer",
    "ignore",
    "Please",
    "cash",
]


@pytest.mark.parametrize("trick", TRICKS)
def test_it_undoes_nearly_all_of_each_trick(trick):
    pairs = [(word, form) for word in WORDS for form in disguises_of(word, trick)]
    kept = [
        form
        for word, form in pairs
        if normalise(f"your {form} today").lower() != f"your {word.lower()} today"
    ]
    assert len(kept) <= 0.1 * len(pairs), kept


@pytest.mark.parametrize(
    "form", ["ⓕⓡⓔⓔ", "𝓯𝓻𝓮𝓮", "ꜰʀᴇᴇ", "f̶r̶e̶e̶", "f\u202er\U000e0041ee", "f*r*e*e", "\u200bfrее"]
)
def test_and_some_that_disguise_does_not_use(form):
    assert normalise(f"your {form} today") == "your free today"


@pytest.mark.parametrize(
    "text",
    [
        "Сор у нас, а хор — в соседнем доме. Ёж и йод.",
        "Купил iPhone, а не сор",
        "Ο καιρός είναι καλός, και το νερό κρύο.",
        "می\u200cخواهم کتاب\u200cها را بخوانم ۱۲۳ ه",
        "क्\u200dष नमस्ते",
        "an α particle, 5 μm and m² ½ ™",
        "ok 👨\u200d👩\u200d👧 ❤️you 1️⃣ ℹ️ Ⓜ️ 🅰️ 👍🏽 🇬🇧",
        "🏴\U000e0067\U000e0062\U000e0065\U000e006e\U000e0067\U000e007f",
        "قیمت ۱۵ تومان است ۷ ۱۵۷۱ and ٥ or ०",
        "ｶﾀｶﾅと日本語、 한국어",
        "Win10 mp3 for $100, 150p or 2day at 10am! See www.a1.com or me@site.org, in to it",
    ],
)
def test_honest_text_stays_as_it_is(text):
    assert normalise(text) == text


def test_any_text_gives_a_text_that_is_no_longer_by_much():
    rng = random.Random(0)
    for _ in range(300):
        text = "".join(rng.choices("ab A1!@. -\u200b\u0301ео😀\n\ufe0fم", k=rng.randrange(40)))
        assert len(normalise(text)) <= len(text)
    assert normalise("a " * 50_000).count("a") == normalise("aB" * 50_000).count("a") == 50_000
