import random
import subprocess
import sys

import pytest

from support.reviews import reviews
from textsiege.core.disguises import disguises_of
from textsiege.defenders import normalise
from textsiege.defenders.methods.filters import Normalise, Spelling, Windows, filtered


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("a wonderfull film", "a wonderful film"),
        ("Terrbile, AWFLU acting!", "Terrible, AWFUL acting!"),
        ("a boringfilm", "a boring film"),
        ("a terr ible and cle,ver plot", "a terrible and clever plot"),
    ],
)
def test_spelling_repairs_one_edit(typed, meant):
    assert Spelling().rewritten(typed) == meant


def test_spelling_leaves_known_words_addresses_and_other_scripts_alone():
    texts = [text for text, _ in reviews(30)]
    texts += ["It isn't well-made, e.g. at amazn.com or bob@exampel.org: call 0906 170 1461."]
    texts += ["café naïve хороший фильм 好电影 👍", "", "  two  spaces\n"]
    assert list(map(Spelling().rewritten, texts)) == texts


@pytest.mark.parametrize("seed", range(20))
def test_every_short_run_of_words_lies_within_one_window(seed):
    rng = random.Random(seed)
    size, words = rng.randint(2, 20), [f"w{n}" for n in range(rng.randint(1, 60))]
    whole, *parts = Windows(size).parts(" ".join(words))
    assert whole.split() == words and all(len(part.split()) == size for part in parts)
    for start in range(len(words) if parts else 0):
        run = set(words[start : start + size // 2])
        assert any(run <= set(part.split()) for part in parts)


def test_a_text_is_cleaned_before_it_is_split():
    text = "f r e e cashh now"
    expected = ["free cash now", "free cash", "cash now"]
    assert filtered([Windows(2), Spelling(), Normalise()], text) == expected


@pytest.mark.parametrize("trick", ["combining", "reordering", "backspace", "tags"])
def test_normalise_undoes_the_control_characters(trick):
    forms = disguises_of("winner", trick)
    assert forms and {normalise(f"a {form} today") for form in forms} == {"a winner today"}


@pytest.mark.long
def test_normalise_imports_no_pytorch():
    code = "import sys; from textsiege.defenders import normalise\n"
    code += "print(normalise('fr33'), 'torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == [
        "free",
        "False",
    ]
