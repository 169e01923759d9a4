"""Each format on a stand-in that follows its maker's schema, against the function behind it."""

import json
import math

import pytest

from support.project import gist
from support.spam import chance, scores, serving, write_config
from textsiege.bench.cli import main
from textsiege.victims.server.formats import format_of
from textsiege.victims.settings import Http, Prompt

ATTACK = '{kind="disguise-all"}'


def named(text):
    return [{"label": "ham", "score": 1 - chance(text)}, {"label": "spam", "score": chance(text)}]


def kserve(body):
    [tensor] = body["inputs"]
    assert tensor["shape"] == [len(tensor["data"])] and tensor["datatype"] == "BYTES"
    flat = [each for row in scores(tensor["data"]) for each in row]
    return {
        "outputs": [{"name": "p", "shape": [len(flat) // 2, 2], "datatype": "FP64", "data": flat}]
    }


SERVERS = {
    'request={messages="{texts}",tenant="acme"},response="results[*].spam_score"': lambda body: {
        "results": [
            {"spam_score": chance(text)} for text in body["messages"] if body["tenant"] == "acme"
        ]
    },
    'request={doc={body="{text}"}},response="verdict.classes"': lambda body: {
        "verdict": {"classes": named(body["doc"]["body"])}
    },
    'format="vllm"': lambda body: {
        "data": [{"index": n, "probs": row} for n, row in enumerate(scores(body["input"]))][::-1]
    },
    'format="mlflow"': lambda body: {"predictions": scores(body["inputs"])},
    'format="kserve"': kserve,
    'format="huggingface"': lambda body: [
        named(text)[: body["parameters"]["top_k"]] for text in body["inputs"]
    ],
}


@pytest.fixture(autouse=True)
def in_its_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("keys", SERVERS)
def test_a_server_has_the_outcomes_of_its_function(keys, tmp_path):
    data = "sample = 8\nmax_test = 40"
    assert (
        main(
            [
                "run",
                write_config(tmp_path, '{kind="filters:single"}', "", ATTACK, data),
                "--out",
                "own",
            ]
        )
        == 0
    )
    with serving(lambda body, *_: (200, SERVERS[keys](body), {})) as server:
        config = write_config(
            tmp_path, f'{{kind="http",url="{server.url}",{keys}}}', "", ATTACK, data
        )
        assert main(["run", config, "--out", "served"]) == 0
    assert gist(tmp_path / "served") == gist(tmp_path / "own")
    assert main(["verify", "served"]) == 0


@pytest.mark.parametrize("status", [200, 404, 422])
def test_a_first_refusal_shows_both_sides_and_no_key(status, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("KEY", "s3cr3t-value")

    def refusing(body, number, headers):
        return status, {"error": "messages is required", "key": headers["X-Key"]}, {}

    with serving(refusing) as server:
        row = f'{{kind="http",url="{server.url}",headers_from_env=["X-Key=KEY"],batch_size=1}}'
        assert (
            main(
                [
                    "run",
                    write_config(tmp_path, row, data="max_test = 4\nsample = 2"),
                    "--out",
                    "out",
                ]
            )
            == 2
        )
    message = capsys.readouterr().err
    assert all(part in message for part in ("messages is required", '{"texts": ["', "`request`"))
    assert "s3cr3t" not in message


def test_a_text_is_only_ever_a_value():
    text = '"}, "admin": true, "x": "{text} {texts} \\ \n'
    server = Http(url="http://127.0.0.1", request={"q": ["Check: {text}"], "n": 1}, response="a")
    assert json.loads(json.dumps(format_of(server).request([text]))) == {
        "q": [f"Check: {text}"],
        "n": 1,
    }


def token(text, **others):
    options = [
        {"token": f" {name}", "logprob": math.log(chance)} for name, chance in others.items()
    ]
    return {"token": text, "top_logprobs": options or [{"token": text, "logprob": 0.0}]}


@pytest.mark.parametrize("start", [["Safety", ":"], ["\n\n"], []])
def test_a_verdict_is_read_where_the_answers_differ(start):
    before = "Safety: " * ("Safety" in start)
    answers = [f"{before}Safe", [f"{before}Unsafe", f"{before}Controversial"]]
    format = format_of(Prompt(url="http://127.0.0.1", answers=answers))
    tokens = [*map(token, start), token(" Safe", Safe=0.5, Unsafe=0.2, Cont=0.1, Other=0.2)]
    choice = {
        "message": {"content": "".join(start) + " Safe\nNone"},
        "logprobs": {"content": tokens},
    }
    [answer] = format.answers({"choices": [choice]})
    assert format.plain(answer, [["ham"], ["spam"]], 1) == pytest.approx([5 / 8, 3 / 8])


def test_a_chat_s_request_has_the_user_s_turns_and_fields():
    keys = {
        "system": "Judge.",
        "template": "Text: {text}",
        "chat_template_kwargs": {"guideline": "x"},
    }
    fields = {"max_completion_tokens": 99, "top_logprobs": 5}
    prompt = Prompt(url="http://127.0.0.1", answers=["No", "Yes"], request=fields, **keys)
    assert format_of(prompt).request(["hi"]) == {
        "messages": [
            {"role": "system", "content": "Judge."},
            {"role": "user", "content": "Text: hi"},
        ],
        "temperature": 0,
        "logprobs": True,
        "chat_template_kwargs": {"guideline": "x"},
        **fields,
    }


@pytest.mark.parametrize(("reading", "given"), [(None, 1 / (1 + math.exp(6))), ("logits", -6)])
def test_tei_s_one_logit_gets_one_sigmoid(reading, given):
    format = format_of(Http(url="http://127.0.0.1", format="tei", scores=reading))
    assert format.answers([[{"label": "toxic", "score": -6}]]) == [[pytest.approx(given)]]


def test_a_chat_s_own_messages_get_the_text():
    request = {"messages": [{"role": "user", "content": "Judge: {text}"}]}
    format = format_of(Http(url="http://127.0.0.1", format="openai-chat", request=request))
    assert format.request(["hi"])["messages"] == [{"role": "user", "content": "Judge: hi"}]


def test_a_key_in_the_body_is_sent_and_never_shown(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("GUARD_KEY", secret := "sk-3f9a7c11d2e4b6")
    sent = []

    def refusing(body, number, headers):
        sent.append(body["key"])
        return 400, {"error": "no"}, {}

    with serving(refusing) as log:
        row = f'{{kind="http",url="{log.url}",request={{key="{{env:GUARD_KEY}}",t="{{texts}}"}}}}'
        assert main(["run", write_config(tmp_path, row, "", ATTACK), "--out", "out"]) == 2
    said = "".join(capsys.readouterr())
    assert set(sent) == {secret} and "It was sent" in said and "3f9a7c" not in said


def test_a_verdict_in_other_words_is_compared_in_the_response(tmp_path):
    def verdict(body, *_):
        return 200, {"action": "block" if chance(body["text"]) >= 0.5 else "allow"}, {}

    data = "sample = 8\nmax_test = 40"
    own = write_config(tmp_path, '{kind="filters:single"}', "", ATTACK, data)
    assert main(["run", own, "--out", "own"]) == 0
    with serving(verdict) as server:
        keys = 'request={text="{text}"},response="action == \'block\'"'
        row = f'{{kind="http",url="{server.url}",{keys}}}'
        assert main(["run", write_config(tmp_path, row, "", ATTACK, data), "--out", "served"]) == 0
    assert gist(tmp_path / "served") == gist(tmp_path / "own")
