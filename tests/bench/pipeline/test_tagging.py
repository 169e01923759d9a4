"""Tagging from config to gate, against plain transformers and seqeval."""

import json

import pandas as pd
import pytest
from safetensors.torch import load_file
from seqeval.metrics import f1_score
from transformers import AutoModelForTokenClassification, AutoTokenizer

from support.project import gist, records, results, stored
from support.reviews import TINY
from support.sentences import by_capitals, by_seqeval, plain_tags
from textsiege import bench
from textsiege.bench.cli import main
from textsiege.tasks.data.demo import travel_notes

TEST = travel_notes("test")[:60]
SCOPES = 'sweep={scope=["context","entity-typo","entity-swap"]}'


def write_config(folder, defenders, attacks='{kind="null"}', model=""):
    for split, count in (("train", 320), ("test", 60)):
        rows = travel_notes(split)[:count]
        lines = ("\n".join(map(" ".join, zip(*row.values(), strict=True))) for row in rows)
        (folder / f"{split}.conll").write_text("\n\n".join(lines))
    (folder / "rules.py").write_text("from support.sentences import by_capitals\n" + IN_CHARACTERS)
    (folder / "tags.toml").write_text(
        f"defenders = [{defenders}]\nattacks = [{attacks}]\n"
        '[data]\ntrain = "train.conll"\ntest = "test.conll"\nsample = 8\n'
        f'[model]\nbackbone = "{TINY}"\nepochs = 3\nlearning_rate = 2e-3\nbatch_size = 16\n{model}'
    )
    return ["run", str(folder / "tags.toml"), f"--out={folder}/run", "--workers=1"]


IN_CHARACTERS = """
from support.sentences import by_seqeval

def tags(texts):
    return by_capitals(texts)

def offsets(texts):
    def entity(words, type, start, stop):
        end = len(" ".join(words[:stop]))
        return {"label": type.lower(), "start": end - len(" ".join(words[start:stop])), "end": end}
    return [
        [entity(text.split(" "), each["type"], *each["spans"][0]) for each in by_seqeval(found)]
        for text, found in zip(texts, by_capitals(texts))
    ]
"""


def f1_of(tagger):
    return 100 * f1_score(
        [row["tags"] for row in TEST], [tagger(" ".join(row["tokens"])) for row in TEST]
    )


@pytest.fixture(scope="module")
def attacked(runs_use_the_small_encoder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tagging")
    kinds = ("textfooler", "textbugger", "charmer", "exhaustive")
    attacks = [f'{{kind="{kind}",{SCOPES}}}' for kind in kinds]
    attacks += ['{kind="pwws"},{kind="disguise"},{kind="transfer"},{kind="typos"}']
    attacks += ['{kind="typos",scope="entity-typo"},{kind="standard",scope="entity-typo"}']
    command = write_config(folder, '{kind="baseline"}', ",".join(attacks))
    command += ["--set=test_sets=[{name='again',test='%s/test.conll'}]" % folder]  # noqa: UP031
    assert main(command) == 0
    [model] = (folder / "run/models").iterdir()
    plain = (
        AutoModelForTokenClassification.from_pretrained(model),
        AutoTokenizer.from_pretrained(model),
    )
    return folder / "run", command, lambda text: plain_tags(*plain, text)


def test_f1_is_seqeval_s_on_plain_transformers(attacked):
    run, _, tagger = attacked
    expected = pytest.approx(f1_of(tagger), abs=1e-3)
    row = results(run).iloc[0]
    assert row.clean == expected and row.clean > 70 and 0 < row.unseen_f1 <= 100
    assert pd.read_csv(run / "report/test_sets.csv")["f1"][0] == expected


def test_every_success_is_wrong_under_plain_transformers_with_its_gold_carried(attacked):
    run, _, tagger = attacked
    assert not results(run)["error"].any()
    scopes = set()
    for record in filter(lambda record: record["adversarial"], records(run)):
        gold = record["adversarial_label"]
        assert by_seqeval(tagger(record["adversarial"])) == record["prediction"] != gold
        assert [each["type"] for each in gold] == [each["type"] for each in record["label"]]
        (names, context), (new_names, new_context) = (
            split_up(record["text"], record["label"]),
            split_up(record["adversarial"], gold),
        )
        assert (names == new_names) != (context == new_context)
        scopes.add("context" if names == new_names else record["attack"].split('"')[-2:][0])
    assert scopes >= {"context", "entity-typo", "entity-swap"}


def split_up(text, entities):
    words = text.split(" ")
    names = [words[slice(*each["spans"][0])] for each in entities]
    inside = {place for each in entities for place in range(*each["spans"][0])}
    return names, [word for place, word in enumerate(words) if place not in inside]


def test_attacked_f1_is_on_the_final_texts(attacked):
    run, _, _ = attacked
    for row in results(run).query("attack != 'worst-case'").itertuples():
        own = [record for record in records(run) if record["attack"] == row.attack]
        pairs = [(each["prediction"], each.get("adversarial_label", each["label"])) for each in own]
        matches = sum(entity in gold for found, gold in pairs for entity in found)
        total = sum(len(found) + len(gold) for found, gold in pairs)
        assert row.attacked_f1 == pytest.approx(200 * matches / total, abs=1e-3)


def test_it_resumes_verifies_exports_and_gates(attacked, tmp_path):
    run, command, _ = attacked
    before = stored(run, "models", "predictions", "records")
    assert main(command) == 0 and stored(run, "models", "predictions", "records") == before
    assert main(["verify", str(run)]) == 0
    assert main(["export", str(run), f"--out={tmp_path}/results"]) == 0
    assert main(["compare", str(run), f"{tmp_path}/results", "--strict"]) == 0
    assert main(["report", f"{tmp_path}/results", f"--out={tmp_path}/site"]) == 0
    for name in ("results.csv", "typos.csv", "test_sets.csv"):
        again = pd.read_csv(tmp_path / "site" / name).drop(columns="board", errors="ignore")
        pd.testing.assert_frame_equal(again, pd.read_csv(run / "report" / name))


def test_one_command_finds_the_task_from_the_model(attacked, tmp_path):
    run, _, tagger = attacked
    [model] = (run / "models").iterdir()
    (data := tmp_path / "mine.jsonl").write_text("\n".join(map(json.dumps, TEST)))
    assert (
        main(["run", f"--model={model}", f"--data={data}", "--sample=2", f"--out={tmp_path}/run"])
        == 0
    )
    assert results(tmp_path / "run")["clean"][0] == pytest.approx(f1_of(tagger), abs=1e-3)
    manifest = json.loads((tmp_path / "run/manifest.json").read_text())
    assert len({attack["settings"]["scope"] for attack in manifest["attacks"]}) == 3


def test_a_function_gives_tags_or_offsets(tmp_path):
    command = write_config(
        tmp_path, '{kind="rules:tags"},{kind="rules:offsets"}', '{kind="deepwordbug"}'
    )
    assert main(command) == main([*command, "--dry-run"]) == 0
    table = results(tmp_path / "run")
    assert list(table["clean"]) == pytest.approx(
        [f1_of(lambda text: by_capitals([text])[0])] * 4, abs=1e-3
    )
    assert main(["verify", str(tmp_path / "run"), f"--plugins={tmp_path}"]) == 0


@pytest.mark.parametrize(
    "defender",
    [
        '{kind="freelb",steps=2,with=[{kind="label-smoothing"}]}',
        '{kind="love",mimic="mimick",mimic_epochs=1,freeze_embeddings=false}',
        pytest.param('{kind="tavat"},{kind="infobert",steps=1}', marks=pytest.mark.long),
        pytest.param('{kind="stabilizer",steps=1}', marks=pytest.mark.long),
        '{kind="generative"}',
    ],
)
@pytest.mark.long
def test_a_defender_learns_to_tag(defender, tmp_path):
    epochs = ["--set=model.epochs=10"] * ("generative" in defender)
    assert main([*write_config(tmp_path, defender, model='batching="packed"'), *epochs]) == 0
    assert results(tmp_path / "run")["clean"].min() > 40
    assert main(["verify", str(tmp_path / "run")]) == 0


@pytest.mark.long
def test_a_student_shares_its_teacher_and_leaves_it_as_it_was(tmp_path):
    rows = (f'{{kind="{kind}",learning_rate=0.01}}' for kind in ("bilstm-crf", "teacher-student"))
    command = [*write_config(tmp_path, ",".join(rows)), "--set=model.backbone=no/such-model"]
    assert main([*command, "--dry-run"]) == main(command) == 0
    table = results(tmp_path / "run")
    assert table["clean"].min() > 50 and "reconstruction" in table["flags"].iloc[-1]
    teacher, taught = sorted(
        map(load_file, (tmp_path / "run/models").glob("*/*.safetensors")), key=len
    )
    assert all(weights.equal(taught[name]) for name, weights in teacher.items())


@pytest.mark.parametrize(
    ("defender", "attack", "message"),
    [
        ('{kind="safer"}', '{kind="null"}', '"safer" cannot serve tagging'),
        ('{kind="pgd",with=[{kind="ada"}]}', '{kind="null"}', '"ada" of "pgd with ada" cannot'),
        ('{kind="generative",with=[{kind="pgd"}]}', '{kind="null"}', "a network of its own"),
        ('{kind="baseline"}', '{kind="gradient"}', '"gradient" cannot serve tagging'),
        ('{kind="baseline"}', '{kind="typos",scope="entity-swap"}', "does not search"),
    ],
)
def test_what_cannot_serve_is_refused_by_name(defender, attack, message, tmp_path, capsys):
    assert main(write_config(tmp_path, defender, attack)) == 2
    assert message in capsys.readouterr().err


def test_a_tagger_in_memory_gives_the_records_of_its_folder(attacked, tmp_path):
    [folder] = (attacked[0] / "models").iterdir()
    model = AutoModelForTokenClassification.from_pretrained(folder)
    tokenizer = AutoTokenizer.from_pretrained(folder)
    pairs = [
        (f"{name} flew to {place} on a Monday".split(), ["B-PER", "O", "O", "B-LOC", "O", "O", "O"])
        for name in ("Anna", "Omar")
        for place in ("Paris", "Lima")
    ]
    lines = (json.dumps({"tokens": words, "tags": tags}) for words, tags in pairs)
    (tmp_path / "test.jsonl").write_text("\n".join(lines))
    command = [
        "run",
        f"--model={folder}",
        f"--data={tmp_path}/test.jsonl",
        f"--out={tmp_path}/file",
    ]
    assert main(command) == 0
    for number, data in enumerate((pairs, [tuple(map(tuple, pair)) for pair in pairs])):
        bench.evaluate(model, tokenizer, data, out=tmp_path / str(number))
        assert gist(tmp_path / str(number)) == gist(tmp_path / "file")
