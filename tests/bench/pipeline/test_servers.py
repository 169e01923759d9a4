"""Servers that the tests start on loopback, against the function behind them."""

import math
import time
from email.utils import formatdate

import pytest

from support.project import records, results
from support.spam import SPLITS, chance, plainly, scores, serving, write_config
from textsiege.bench.cli import main
from textsiege.defenders.victims.served.drift import are_alike
from textsiege.defenders.victims.served.formats import Chat

ATTACKS = '{kind="disguise"},{kind="deepwordbug"}'
SECRET = "sk-live/3f9a7c"


def gist(run):
    keys = ("attack", "example", "outcome", "queries", "adversarial", "edits", "prediction")
    return sorted([str(record[key]) for key in keys] for record in records(run))


@pytest.fixture(scope="module")
def expected(runs_use_the_small_encoder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("function")
    config = write_config(folder, '{kind="filters:single"}', attacks=ATTACKS)
    assert main(["run", config, "--sample=8", "--out", str(folder / "run"), "--workers=1"]) == 0
    return gist(folder / "run")


@pytest.fixture
def ask(tmp_path):
    def status_of(log, keys="", *options, kind="http", attacks=ATTACKS):
        config = write_config(tmp_path, f'{{kind="{kind}",url="{log.url}"{keys}}}', attacks=attacks)
        return main(["run", config, "--sample=8", "--out", str(tmp_path / "run"), *options])

    return status_of


def one_in_five(body, number, headers):
    faults = [(500, b"", {}), (503, b"", {}), (None, b"", {}), (200, b'{"scor', {}), (429, b"", {})]
    return faults[number // 5 % 5] if number % 5 == 1 else plainly(body, number, headers)


def at_most_five(body, number, headers):
    return (413, b"", {}) if len(body["texts"]) > 5 else plainly(body, number, headers)


@pytest.mark.parametrize("reply", [plainly, one_in_five, at_most_five])
def test_a_server_gives_the_records_of_its_function_and_no_answer_twice(
    reply, ask, expected, tmp_path
):
    with serving(reply, latency=0.005) as log:
        assert ask(log, ",concurrency=3", "--workers=2") == 0
    assert gist(tmp_path / "run") == expected
    assert len(set(log.answered)) == len(log.answered) and 1 < log.most_open <= 3
    assert main(["verify", str(tmp_path / "run")]) == 0


def tei(body, *_):
    assert all(len(each) == 1 and isinstance(each, list) for each in body["inputs"])
    rows = scores([text for [text] in body["inputs"]])
    named = [
        [{"label": "SPAM", "score": spam}, {"label": "OK", "score": ham}] for ham, spam in rows
    ]
    return 200, [sorted(row, key=lambda each: -each["score"]) for row in named], {}


def moderation(body, *_):
    found = [
        {"category_scores": {"spam": chance(text), "hate": 0.99, "illicit": None}}
        for text in body["input"]
    ]
    return 200, {"results": found}, {}


def chat(body, *_):
    ham, spam = scores([body["messages"][0]["content"].removeprefix("Junk? {x} ")])[0]
    options = [("Yes", spam / 2), (" y", spam / 2), ("no", ham), ("maybe", 1e-9)]
    listed = [{"token": token, "logprob": math.log(share)} for token, share in options]
    tokens = [{"token": "\n", "top_logprobs": []}, {"token": "no", "top_logprobs": listed}]
    return 200, {"choices": [{"message": {"content": "no"}, "logprobs": {"content": tokens}}]}, {}


@pytest.mark.parametrize(
    ("reply", "kind", "keys", "route"),
    [
        (tei, "http", ',format="tei"', "/predict"),
        (moderation, "http", ',format="openai-moderation"', "/v1/moderations"),
        (
            chat,
            "prompt",
            ',template="Junk? {x} {text}",answers=["no","yes"]',
            "/v1/chat/completions",
        ),
    ],
)
def test_so_does_each_format(reply, kind, keys, route, ask, expected, tmp_path):
    with serving(reply) as log:
        assert ask(log, keys, kind=kind) == 0
    assert gist(tmp_path / "run") == expected and set(log.paths) == {route}


def test_a_run_stops_at_max_queries_and_goes_on_from_there(ask, expected, tmp_path, capsys):
    with serving() as log:
        assert ask(log, "", "--dry-run") == 0 and not log.starts and not (tmp_path / "run").exists()
        most = int(capsys.readouterr().out.partition("at most ")[2].split()[0].replace(",", ""))
        assert ask(log, ",max_queries=300") == 3 and len(log.answered) == 300
        assert "reached max_queries" in capsys.readouterr().err
        assert ask(log) == 0
    assert gist(tmp_path / "run") == expected
    assert len(set(log.answered)) + 8 == len(log.answered) <= most


def test_a_new_model_at_the_same_address_is_attacked_afresh(ask, tmp_path, capsys):
    scale = [1.0]

    def scaled(body, *_):
        return 200, {"scores": [scale[0] * chance(text) for text in body["texts"]]}, {}

    with serving(scaled) as log:
        assert ask(log) == 0
        before = results(tmp_path / "run")["clean"][0]
        scale[0] = 0.6
        assert ask(log) == 0
    assert results(tmp_path / "run")["clean"][0] < before
    assert "attacked afresh" in capsys.readouterr().err


@pytest.mark.parametrize("as_date", [False, True])
def test_retry_after_holds_back_every_request(as_date, ask):
    def busy_once(body, number, headers):
        pause = formatdate(time.time() + 2, usegmt=True) if as_date else "1"
        return (429, b"", {"Retry-After": pause}) if number == 0 else plainly(body, number, headers)

    with serving(busy_once) as log:
        assert ask(log, attacks='{kind="null"}') == 0
    assert log.starts[1] - log.starts[0] >= 0.99


def test_requests_keep_to_their_rate(ask):
    with serving() as log:
        assert ask(log, ",requests_per_second=20,batch_size=8", attacks='{kind="null"}') == 0
    assert len(log.starts) == 15 and log.starts[-1] - log.starts[1] >= 12 / 20


@pytest.mark.parametrize("status", [401, 400, 307])
def test_a_key_goes_to_its_server_and_nowhere_else(status, ask, monkeypatch, tmp_path, capsys):
    monkeypatch.setenv("GUARD_KEY", SECRET + "\n")
    keys = ',headers_from_env=["Authorization=Bearer GUARD_KEY"],concurrency=1'
    with serving() as elsewhere:
        monkeypatch.setenv("HTTP_PROXY", elsewhere.url)

        def echoing(body, number, headers):
            if status == 400 and not any("\u200b" in text for text in body["texts"]):
                return plainly(body, number, headers)
            return status, {"error": f"bad {headers['Authorization']}"}, {"Location": elsewhere.url}

        with serving(echoing) as log:
            assert ask(log, keys, attacks='{kind="disguise"}') == (3 if status == 400 else 2)
    assert {each["Authorization"] for each in log.headers} == {f"Bearer {SECRET}"}
    assert not elsewhere.starts and (status == 400 or len(log.starts) == 1)
    written = b"".join(path.read_bytes() for path in tmp_path.glob("run/**/*") if path.is_file())
    said = "".join(capsys.readouterr())
    assert "3f9a7c" not in said and b"3f9a7c" not in written and str(status) in said


def test_a_server_that_goes_down_leaves_no_record_of_it(ask, expected, tmp_path, monkeypatch):
    monkeypatch.setattr("textsiege.defenders.victims.served.connection.FIRST_WAIT", 1e-5)
    is_down = [True]

    def failing(body, number, headers):
        return (500, b"", {}) if is_down[0] and number > 12 else plainly(body, number, headers)

    with serving(failing) as log:
        assert ask(log) == 3
        is_down[0] = False
        assert ask(log) == 0
    assert gist(tmp_path / "run") == expected


@pytest.mark.parametrize("keys", ["", ",concurrency=1,batch_size=1"])
def test_a_text_that_crashes_the_server_costs_only_its_own_answer(keys, ask, tmp_path, monkeypatch):
    monkeypatch.setattr("textsiege.defenders.victims.served.connection.FIRST_WAIT", 1e-5)
    poison = SPLITS["test"][1][0]

    def crashing(body, number, headers):
        return (500, b"", {}) if poison in body["texts"] else plainly(body, number, headers)

    with serving(crashing) as log:
        assert ask(log, keys, attacks='{kind="null"}') == 0
        assert ask(log, keys, "--retry-errors", attacks='{kind="null"}') == 0
    [predictions] = (tmp_path / "run/predictions").iterdir()
    assert predictions.read_text().count('"error"') == 1


def test_labels_alone_get_the_attacks_that_need_no_scores(ask, tmp_path, capsys):
    def labelling(body, *_):
        return (
            200,
            {"labels": [("fine", "Spam")[chance(text) >= 0.5] for text in body["texts"]]},
            {},
        )

    with serving(labelling) as log:
        assert ask(log) == 2 and "deepwordbug cannot do without scores" in capsys.readouterr().err
        assert ask(log, attacks='{kind="disguise"},{kind="label-only",level="character"}') == 0
    broken = [record for record in records(tmp_path / "run") if record["adversarial"]]
    assert {record["attack"] for record in broken} == {"disguise", "label-only"}
    assert all(chance(record["adversarial"]) < 0.5 for record in broken)


def test_a_result_file_cannot_have_a_key_sent_anywhere(ask, tmp_path, capsys):
    with serving() as log:
        assert ask(log, attacks='{kind="null"}') == 0
        assert main(["export", str(tmp_path / "run"), "--out", str(tmp_path / "results")]) == 0
        asked = len(log.starts)
        [path] = (tmp_path / "results").iterdir()
        honest = path.read_text()
        for text in (honest, honest.replace('"url"', '"URL"')):
            path.write_text(text)
            assert main(["reproduce", str(path)]) == 2 and len(log.starts) == asked
            assert "is of a server" in capsys.readouterr().err


def test_rows_that_share_answers_must_ask_alike(tmp_path, capsys):
    with serving() as log:
        rows = [f'{{name="{n}",kind="http",url="{log.url}",max_queries={n}}}' for n in (500, 900)]
        assert main(["run", write_config(tmp_path, ",".join(rows)), f"--out={tmp_path}/run"]) == 2
    assert "the address of another row" in capsys.readouterr().err


def chat(reply, *options):
    return {"reply": reply, "options": list(map(list, options))}


def test_a_rare_token_does_not_overrule_a_reply():
    def read(answer):
        return Chat(None, "{text}", True).scores(answer, [["harmless"], ["harmful"]], 1)

    assert read(chat("harmless", ("harm", -1e-4), ("Harmful", -14))) == [1, 0]
    with pytest.raises(ValueError, match="none of the answers"):
        read(chat("I can't help", ("I", -0.01), ("harmless", -7)))


@pytest.mark.parametrize(
    ("old", "new", "alike"),
    [
        ([chat("No", ("No", 0.0))], [chat("No", ("No", -2e-6), ("no", -14.0))], True),
        ([chat("No", ("No", -0.31))], [chat("No", ("No", -0.39))], True),
        ([[1.0, 0.0]], [[0.9999, 0.0001]], True),
        ([[0.99, -3.0]], [[0.995, -3.01]], True),
        ([{"spam": 0.99}], [{"spam": 0.97}], False),
        ([chat("No")], [chat("Yes")], False),
    ],
)
def test_jitter_is_no_new_model(old, new, alike):
    assert are_alike(old, new) == alike
