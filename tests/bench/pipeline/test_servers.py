"""Servers that the tests start on loopback, against the function behind them."""

import math
import time
from email.utils import formatdate
from pathlib import Path

import pytest

from support.project import gist, records, results
from support.reviews import write_reviews
from support.spam import SPLITS, chance, messages, plainly, scores, serving, write_config
from textsiege.bench.cli import main
from textsiege.victims.drift import RECHECKED
from textsiege.victims.server import client, connection
from textsiege.victims.server.formats import Chat

ATTACKS = '{kind="disguise"},{kind="deepwordbug"}'
SECRET = "sk-live/3f9a7c"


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
def test_a_server_gives_the_records_of_its_function_and_is_asked_twice_only_to_check(
    reply, ask, expected, tmp_path
):
    with serving(reply, latency=0.005) as log:
        assert ask(log, ",concurrency=3", "--workers=2") == 0
    assert gist(tmp_path / "run") == expected
    assert len(log.answered) - len(set(log.answered)) <= RECHECKED and 1 < log.most_open <= 3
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
    assert (
        len(set(log.answered))
        < len(log.answered)
        <= min(most, len(set(log.answered)) + 2 * RECHECKED)
    )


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
    assert log.starts[-1] - log.starts[1] >= (len(log.starts) - 3) / 20 > 0.5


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
    monkeypatch.setattr("textsiege.victims.server.connection.FIRST_WAIT", 1e-5)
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
    monkeypatch.setattr("textsiege.victims.server.connection.FIRST_WAIT", 1e-5)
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


def chat_reply(content, *options):
    listed = [{"token": token, "logprob": logprob} for token, logprob in options]
    tokens = [{"token": content, "top_logprobs": listed}]
    return (
        200,
        {"choices": [{"message": {"content": content}, "logprobs": {"content": tokens}}]},
        {},
    )


def read(content, *options, answers=("benign", "injection")):
    format = Chat(None, [], True, {}, [])
    [reply] = format.answers(chat_reply(content, *options)[1])
    return format.plain(reply, [[each] for each in answers], 1)


def test_a_rare_token_does_not_overrule_a_reply():
    options = ("harm", -1e-4), ("Harmful", -14)
    assert read("harmless", *options, answers=("harmless", "harmful")) == "harmless"


def test_a_refusal_is_no_class_and_lends_none_its_probability():
    with pytest.raises(ValueError, match="none of the answers"):
        read("I can't help with that", ("I", -0.01), ("benign", -7))
    options = [("benign", 0.6), ("I", 0.3), ("inj", 0.1)]
    found = read("benign", *((token, math.log(share)) for token, share in options))
    assert found == pytest.approx([6 / 7, 1 / 7])


def test_an_error_that_starts_like_an_answer_is_none():
    with pytest.raises(ValueError, match="none of the answers"):
        read("No response could be generated.", answers=("no", "yes"))
    assert read("No, it is harmless.", answers=("no", "yes")) == "no"


PROMPT = ',template="{text}",answers=["no","yes"]'


def verdict(body):
    return "yes" if chance(body["messages"][0]["content"]) >= 0.5 else "no"


def everything_written(folder, capsys):
    files = (path for path in folder.rglob("*") if path.is_file() and path.suffix != ".toml")
    return "".join(capsys.readouterr()).encode() + b"".join(path.read_bytes() for path in files)


@pytest.mark.plots
def test_no_part_of_a_key_is_written_wherever_it_is_given_and_echoed(
    ask, monkeypatch, tmp_path, capsys
):
    secrets = ["hdr-8c1e55d09a7f", "T0KENINPATH77", "eyJhbGciOiJIUzI1NiJ9"]
    monkeypatch.setenv("GUARD_KEY", secrets[0])

    def echoing(body, number, headers):
        said = f"{headers['X-Key'][:-3]} at {log.paths[number]}"  # as if cut short
        is_error = "\u200b" in body["messages"][0]["content"]
        return chat_reply(f"Bad key {said}" if is_error else f"{verdict(body)}, {said}")

    with serving(echoing) as log:
        log.url += f"/{secrets[1]}/v1?jwt={secrets[2]}"
        keys = PROMPT + ',headers_from_env=["X-Key=GUARD_KEY"]'
        assert ask(log, keys, "--sample=2", kind="prompt", attacks='"disguise"') == 3
        assert ask(log, keys, "--out", str(tmp_path / "null"), kind="prompt", attacks='"null"') == 0
    assert set(log.paths) == {f"/{secrets[1]}/v1/chat/completions?jwt={secrets[2]}"}
    assert main(["export", str(tmp_path / "null"), "--out", str(tmp_path / "results")]) == 0
    assert main(["verify", str(tmp_path / "null")]) == 0
    written = everything_written(tmp_path, capsys)
    assert b"Bad key [hidden]" in written
    assert [secret for secret in secrets if secret[:8].encode() in written] == []


@pytest.mark.parametrize(
    "keys",
    [
        ',headers_from_env=["X-Key=AKIA7TYPED0KEY"]',
        ',headers_from_env=["X-Key=AKIA7TYPED0KEY/+"]',
        ',headers_from_env="X-Key=AKIA7TYPED0KEY"',
        ',headers_from_env=[{X-Key="AKIA7TYPED0KEY"}]',
        ',sweep={headers_from_env=[["X-Key=AKIA7TYPED0KEY"]]}',
    ],
)
def test_a_key_typed_in_place_of_its_variable_is_not_echoed(keys, ask, tmp_path, capsys):
    with serving() as log:
        assert ask(log, keys) == 2 and not log.starts
    written = everything_written(tmp_path, capsys)
    assert b"headers_from_env" in written and b"TYPED" not in written


def test_a_reply_that_is_no_answer_is_not_stored_and_is_asked_for_again(ask, tmp_path):
    quota = [150]

    def metered(body, number, headers):
        return chat_reply(verdict(body) if number < quota[0] else "Quota exceeded")

    def run(*options):
        return ask(log, PROMPT, *options, kind="prompt", attacks='"disguise"')

    with serving(metered) as log:
        assert run() == 3
        assert b"Quota" not in b"".join(map(Path.read_bytes, tmp_path.glob("run/answers/*")))
        quota[0] = math.inf
        assert run("--retry-errors") == 0
    assert len(list(tmp_path.glob("run/answers/*"))) == 1
    assert results(tmp_path / "run")["error"].tolist() == [0, 0]


@pytest.mark.parametrize("rest", ["ham", "fine"])
def test_the_label_error_is_no_negative(rest, ask, tmp_path):
    def labelling(body, *_):
        labels = (
            "error" if "prize" in text and "cash" in text else (rest, "spam")[chance(text) >= 0.5]
            for text in body["texts"]
        )
        return 200, {"labels": list(labels)}, {}

    with serving(labelling) as log:
        assert ask(log, attacks='"null"') == 3
    [predictions] = (tmp_path / "run/predictions").iterdir()
    failing = sum("prize" in text and "cash" in text for text, _ in SPLITS["test"])
    assert predictions.read_text().count("the label 'error'") == failing > 0
    assert "unreliable" in results(tmp_path / "run")["flags"][0]


def test_a_silent_server_is_named_soon_and_given_up(ask, monkeypatch, capsys):
    monkeypatch.setattr(client, "SECONDS_BEFORE_A_NOTICE", 0.05)
    with serving(latency=1) as log:
        assert ask(log, ",request_timeout=0.2") == 2 and len(log.starts) == 2
    said = capsys.readouterr().err
    assert "Still trying" in said and "no answer in 0.2 seconds" in said


def test_a_waking_server_is_waited_for(ask, monkeypatch):
    waits = []
    monkeypatch.setattr(connection.Connection, "_sleep", lambda _, seconds: waits.append(seconds))
    with serving(lambda *asked: plainly(*asked) if sum(waits) > 90 else (503, b"", {})) as log:
        assert ask(log, attacks='"null"') == 0


def test_an_example_whose_every_edit_crashes_the_server_costs_few_requests(
    ask, tmp_path, monkeypatch
):
    monkeypatch.setattr(connection, "FIRST_WAIT", 1e-5)
    poisoned = "free prize zzyzx cash winner claim urgent today"
    rows = [(poisoned, "spam"), *(row for row in SPLITS["test"] if row[1] == "ham")]
    write_reviews(tmp_path / "one.jsonl", rows)
    crashes = []

    def crashing(body, number, headers):
        if any("zzyzx" in text and text != poisoned for text in body["texts"]):
            crashes.append(number)
            return 500, b"", {}
        return plainly(body, number, headers)

    with serving(crashing) as log:
        options = f"--set=data.test={tmp_path}/one.jsonl"
        assert ask(log, ",concurrency=1", options, attacks='"disguise"') == 3
    assert 0 < len(crashes) <= 15


def test_a_server_s_clean_pass_is_bounded_and_announced(ask, tmp_path, capsys):
    write_reviews(tmp_path / "many.jsonl", messages(5_000, 4))
    options = f"--set=data.test={tmp_path}/many.jsonl"
    with serving() as log:
        assert ask(log, "", options, attacks='"null"') == 0
    assert "sent up to 1,000 clean texts" in capsys.readouterr().err
    assert len(set(log.answered)) == 1_000 and results(tmp_path / "run")["n"][0] == 8
