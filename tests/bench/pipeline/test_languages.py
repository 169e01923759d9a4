import random
import re
import unicodedata

import pytest

from support.errors import refused
from support.project import records
from support.reviews import TINY, write_reviews
from textsiege.attackers.adapter.swaps import _whole_words
from textsiege.attackers.adapter.text import QuickText, edits_of
from textsiege.attackers.edits import changes_between
from textsiege.attackers.methods.disguise import with_disguises
from textsiege.attackers.words import split_words
from textsiege.bench.cli import main
from textsiege.bench.config.loading import config_for_model

WORDS = ["хороший", "плохой", "фильм", "сюжет", "актёры", "музыка", "очень", "совсем"]
WORDS += ["долгий", "смешной"]
RUSSIAN = [(" ".join(WORDS[n:] + WORDS[:n])[:48].strip(), n % 2) for n in range(10)]
CHINESE = [(f"这部电影的故事非常精彩而且音乐也很好听{'啊' * n}", n % 2) for n in range(10)]


@pytest.fixture
def attacked(tmp_path, monkeypatch, small_encoder):
    """The records of attacks on a function that any edit fools."""
    monkeypatch.chdir(tmp_path)

    def run(rows, language, *attacks, more=()):
        write_reviews(tmp_path / "test.jsonl", rows)
        (tmp_path / "exact.py").write_text(
            f"LABELS = {dict(rows)!r}\n"
            "def scores(texts):\n"
            "    return [[[2., 1.], [1., 2.]][LABELS.get(text, 0)] for text in texts]\n",
            "utf-8",
        )
        keys = [f"data.language={language}", f"resources.sentence_encoder={small_encoder}"]
        keys += [f"resources.masked_lm={TINY}", "threat.min_similarity=-1", *more]
        options = [*(f"--set={key}" for key in keys), *(f"--attack={kind}" for kind in attacks)]
        assert (
            main(["run", "--model=exact:scores", "--data=test.jsonl", "--out=out", *options]) == 0
        )
        assert main(["verify", "out", "--plugins=."]) == 0
        return records(tmp_path / "out")

    return run


def test_typos_keep_to_the_text_s_own_alphabet(attacked):
    found = [
        r for r in attacked(RUSSIAN, "ru", "deepwordbug", "charmer", "typos") if r["adversarial"]
    ]
    assert {each["attack"] for each in found} == {"deepwordbug", "charmer", "typos"}
    for each in found:
        assert set(filter(str.isalpha, each["adversarial"])) <= set(each["text"])
        assert not each.get("meaning_kept")


def test_another_alphabet_gets_its_own_look_alikes(attacked):
    found = [r for r in attacked(RUSSIAN, "ru", "disguise-all") if r["adversarial"]]
    assert len(found) == 5
    for each in found:
        scripts = {
            unicodedata.name(letter).split()[0]
            for letter in set(each["adversarial"]) - set(each["text"])
        }
        assert "LATIN" in scripts and len(each["adversarial"]) == len(each["text"])


def test_texts_with_no_spaces_are_all_sampled_and_edited(attacked):
    found = attacked(CHINESE, "zh", "deepwordbug", "disguise-all")
    assert [each["outcome"] for each in found if each["label"]] == ["success"] * 10


def test_a_table_of_the_user_s_own_serves_any_language(attacked, tmp_path):
    (tmp_path / "table.jsonl").write_text('{"word": "фильм", "neighbors": ["кино"]}\n', "utf-8")
    found = attacked(RUSSIAN, "ru", "textfooler", more=["resources.neighbours=table.jsonl"])
    assert {edit[2] for each in found for edit in each["edits"]} == {"кино"}


def test_the_default_attacks_are_those_of_the_language():
    config = config_for_model("some/model", "test.csv", ["data.language=DE"])
    kinds = [each.kind for each in config.with_task(config.task).attacks]
    assert kinds == ["bae", "deepwordbug", "label-only", "disguise-all"]
    assert "xlm-roberta" in config.resources.masked_lm


@pytest.mark.parametrize(
    "key",
    [
        'attacks=["textfooler"]',
        'attacks=["standard"]',
        'attacks=["pwws"]',
        "threat.preset=meaning",
        "resources.neighbours=jia2019",
    ],
)
def test_what_needs_english_is_refused(key):
    with refused("needs-english"):
        config = config_for_model("some/model", "test.csv", ["data.language=de", key])
        config.with_task(config.task)


def test_only_a_whole_word_follows_a_space():
    pieces = ["\u2581Haus", "es", "\u2581,", "房子"]
    assert list(_whole_words(pieces, "das <mask> ist", "<mask>")) == ["Haus"]
    assert list(_whole_words(pieces, "这个<mask>很", "<mask>")) == ["Haus", "es", "房子"]


def test_chinese_edits_are_counted_in_its_words(attacked):
    found = [r for r in attacked(CHINESE, "zh", "disguise", "disguise-all") if r["adversarial"]]
    changed = {each["attack"]: [old for _, old, _ in each["edits"]] for each in found}
    assert len(changed["disguise"]) == 1 and len(changed["disguise"][0]) == 2
    assert {"精彩", "音乐"} <= set(changed["disguise-all"])


def test_changes_to_chinese_rebuild_the_text_and_count_no_more_than_the_edits():
    text = "这部电影的故事非常精彩，而且音乐也很好听"
    assert changes_between(text, text.replace("故事", "故x").replace("乐", "")) == (
        (3, "故事", "故x"),
        (8, "音乐", "音"),
    )
    for seed in range(200):
        rng, letters = random.Random(seed), list(text)
        places = rng.sample(range(len(text)), rng.randint(0, 4))
        for at in places:
            letters[at] = rng.choice(["", "x", f"x{text[at]}", f"{text[at]}x"])
        changes = changes_between(text, "".join(letters))
        assert with_disguises(text, {at: new for at, _, new in changes}) == "".join(letters)
        assert len(changes) <= len(places)


def test_a_text_that_only_quotes_chinese_is_split_at_its_spaces():
    assert split_words("the word 电影院里 means in the cinema")[2] == "电影院里"


def test_a_chinese_text_keeps_its_words_places_through_any_swaps():
    original = QuickText("在他时长 2 小时的演讲中，他声称：现在苹果要重新发明手机。")
    for seed in range(50):
        rng, text, expected = random.Random(seed), original, list(original.words)
        places = rng.sample(range(original.num_words), 4)
        for at in places:
            expected[at] = rng.choice(["机手", "的", "发", "重新发", "x"]) + str(at)
            text = text.replace_word_at_index(at, expected[at])
        assert text.words == expected
        assert re.sub(r"\W", "", text.text) == "".join(expected)
        assert text.attack_attrs["modified_indices"] == set(places)
        assert [edit.position for edit in edits_of(text)] == places
