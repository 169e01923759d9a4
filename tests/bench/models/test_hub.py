"""Models by name: their files, revisions and commits, and the remedies for those that fail."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import torch
import transformers

from support.checkpoint_runs import assert_close, manifest_of, run_model, stored_logits
from support.project import TEST_ROWS, records
from support.reviews import write_reviews
from support.tiny_classifiers import TEXTS, new_pair, plain_logits, saved
from textsiege import bench
from textsiege.bench import resources as attack_resources
from textsiege.bench.cli import main
from textsiege.core.errors import UsageError
from textsiege.defenders import model_io as io
from textsiege.victims.transformer.hub import find_model, is_model_file, model_files


@pytest.fixture
def two_versions(hub, tmp_path):
    """The commit and the logits of the tag v1, and of main."""
    versions = []
    for branch, spread in (("v1", 0.3), ("main", 0.4)):
        pair = new_pair("bert", initializer_range=spread)
        commit = hub.push("lab/films", saved(tmp_path / branch, *pair), branch)
        versions.append((commit, plain_logits(*pair, TEXTS)))
    return versions


def test_a_revision_is_a_branch_a_tag_or_a_commit_and_then_works_offline(hub, two_versions):
    (old, _), (new, _) = two_versions
    hub.revisions["lab/films"]["refs/pr/1"] = old
    commits = {"": new, "@v1": old, f"@{old}": old, "@refs/pr/1": old}
    for hub.is_down in (False, True):
        assert {end: find_model(f"lab/films{end}", "").commit for end in commits} == commits


def test_a_run_uses_and_records_its_revision(two_versions, tmp_path):
    commit, logits = two_versions[0]
    assert run_model("lab/films@v1", tmp_path) == 0
    assert_close(stored_logits(tmp_path), logits)
    assert manifest_of(tmp_path).commits == {"lab/films@v1": commit}


def test_a_folder_may_have_an_at_sign(hub, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    saved(tmp_path / "films@v1", *new_pair("bert"))
    assert run_model("films@v1", tmp_path) == 0
    assert manifest_of(tmp_path).commits == {}


def test_the_backbone_s_and_the_resources_commits_are_recorded(hub, tmp_path, monkeypatch):
    model, tokenizer = new_pair("bert", max_position_embeddings=512)
    tokenizer.mask_token = "<unk>"
    masked_lm = transformers.BertForMaskedLM(model.config)
    folder = saved(tmp_path / "model", masked_lm, tokenizer)
    commits = {f"lab/{name}@v1": hub.push(f"lab/{name}", folder, "v1") for name in "abc"}
    monkeypatch.setattr(attack_resources, "SENTENCE_ENCODER", "lab/a@v1")
    data = str(write_reviews(tmp_path / "data.jsonl", TEST_ROWS))
    config = {
        "data": {"train": data, "test": data, "sample": 1},
        "model": {"backbone": "lab/b@v1", "epochs": 1},
        "resources": {"masked_lm": "lab/c@v1"},
        "defenders": [{"kind": "baseline"}],
        "attacks": [{"kind": "bae"}],
    }
    bench.run(config, out=tmp_path / "run")
    assert manifest_of(tmp_path).commits == commits


def test_a_config_s_own_sentence_encoder_gives_the_similarities(
    victim_folder, pretrained, tmp_path
):
    shutil.copytree(pretrained, tmp_path / "encoder")
    write_reviews(tmp_path / "data.jsonl", TEST_ROWS)
    (tmp_path / "own.toml").write_text(f"""
        defenders = [{{ kind = "checkpoint", path = "{victim_folder}" }}]
        attacks = [{{ kind = "deepwordbug" }}]
        data = {{ test = "data.jsonl", sample = 4 }}
        threat.preset = "stock"
        resources.sentence_encoder = "./encoder"
    """)
    assert main(["run", str(tmp_path / "own.toml"), "--out", str(tmp_path / "run")]) == 0
    assert "sentence encoder: encoder;" in (tmp_path / "run/report/results.md").read_text()
    found = next(each for each in records(tmp_path / "run") if each["adversarial"])
    embed = transformers.pipeline("feature-extraction", str(pretrained), return_tensors=True)
    means = (embed(found[key]).mean(dim=1) for key in ("text", "adversarial"))
    cosine = torch.cosine_similarity(*means).item()
    assert found["similarity"] == pytest.approx(cosine, abs=1e-3)


def test_the_reference_set_takes_no_other_encoder():
    with pytest.raises(UsageError, match="sentence_encoder is for the portable set"):
        bench.run(
            {
                "data": {"source": "wordnet-topics"},
                "resources": {"set": "reference", "sentence_encoder": "lab/encoder"},
                "defenders": [{"kind": "baseline"}],
                "attacks": [{"kind": "textfooler"}],
            }
        )


def test_models_that_moved_under_their_names_still_verify(
    hub, two_versions, small_encoder, tmp_path, monkeypatch, capsys
):
    hub.push("lab/encoder", small_encoder)
    monkeypatch.setattr(attack_resources, "SENTENCE_ENCODER", "lab/encoder")
    assert run_model("lab/films", tmp_path) == 0
    for name in ("lab/films", "lab/encoder"):
        hub.push(name, tmp_path / "v1")
    shutil.rmtree(tmp_path / "cache")
    assert main(["verify", str(tmp_path / "run")]) == 0

    # Once its commit is gone, only the same files will do.
    del hub.revisions["lab/films"][two_versions[1][0]]
    shutil.rmtree(tmp_path / "cache")
    assert main(["verify", str(tmp_path / "run")]) == 2
    assert "has changed since the run" in capsys.readouterr().err
    hub.push("lab/films", tmp_path / "main")
    assert main(["verify", str(tmp_path / "run")]) == 0


@pytest.mark.parametrize(
    ("name", "fix"),
    [
        ("lab/films@v2", 'no revision "v2"'),
        ("lab/films@", 'no revision after the "@"'),
        ("lab/private", "hf auth login"),
    ],
)
def test_a_name_that_the_hub_does_not_give(name, fix, two_versions):
    with pytest.raises(UsageError, match=fix):
        find_model(name, "")


def test_a_gated_model_opens_to_the_token_that_the_message_asks_for(hub, two_versions, monkeypatch):
    hub.gated["lab/films"] = "granted"
    with pytest.raises(UsageError, match=r"is gated\. Ask for access.*HF_TOKEN"):
        find_model("lab/films", "")
    monkeypatch.setenv("HF_TOKEN", "granted")
    assert find_model("lab/films", "").commit == two_versions[1][0]


def test_pickled_weights_load_after_the_command_in_the_message(hub, tmp_path):
    model, tokenizer = new_pair("bart")  # whose tables share their memory
    folder = saved(tmp_path / "model", tokenizer)
    model.config.save_pretrained(folder)
    weights = list(model.state_dict().items())
    for shard in (0, 1):
        torch.save(dict(weights[shard::2]), folder / f"pytorch_model-{shard}.bin")
    commit = hub.push("lab/old", folder)
    with pytest.raises(UsageError, match=f"hf download lab/old --revision {commit}") as on_hub:
        find_model("lab/old", "")
    with pytest.raises(UsageError, match="pickled weights are not loaded") as in_folder:
        find_model(str(folder), "")
    [command] = {str(error.value).split(": python ")[1] for error in (on_hub, in_folder)}
    subprocess.run([sys.executable, *shlex.split(command)], cwd=folder, check=True)
    loaded = io.load(find_model(str(folder), "").folder)
    assert_close(loaded.logits(TEXTS), plain_logits(model, tokenizer, TEXTS))


@pytest.fixture
def bertweet(tmp_path):
    letters = sorted(set("".join(TEXTS)) - {" "})
    pieces = [*letters, *(f"{letter}@@" for letter in letters), "th@@", "the"]
    (tmp_path / "vocab.txt").write_text("".join(f"{piece} 1\n" for piece in pieces))
    (tmp_path / "bpe.codes").write_text("t h 2\nth e</w> 1\n")
    tokenizer = transformers.BertweetTokenizer(f"{tmp_path}/vocab.txt", f"{tmp_path}/bpe.codes")
    return new_pair("roberta", tokenizer)


def test_bertweet_loads_by_name(bertweet, hub, tmp_path):
    hub.push("lab/bertweet", saved(tmp_path / "model", *bertweet))
    assert run_model("lab/bertweet", tmp_path) == 0
    assert_close(stored_logits(tmp_path), plain_logits(*bertweet, TEXTS))


def test_a_missing_file_of_a_tokenizer_is_named(bertweet, tmp_path):
    folder = saved(tmp_path / "model", *bertweet)
    (folder / "bpe.codes").unlink()
    with pytest.raises(io.ModelError, match="a file of its tokenizer is missing"):
        io.load(folder)


READ = [
    "chat_template.jinja",
    "bpe.codes",
    "dict.txt",
    "source.spm",
    "generation_config.json",
    "new",
]


@pytest.mark.parametrize("name", [*READ, "README.md", "pytorch_model.bin", "modeling.py"])
def test_every_file_that_may_be_read_is_fetched_hashed_and_sent_to_workers(name, hub, tmp_path):
    folder = saved(tmp_path / "model", *new_pair("bert"))
    keys = set()
    for content in ("one", "two"):
        (folder / name).write_text(content)
        hub.push("lab/films", folder)
        fetched = find_model("lab/films", "")
        assert (fetched.folder / name in model_files(fetched.folder)) == (name in READ)
        assert (fetched.folder / name).exists() == (name in READ)
        assert fetched.key == find_model(str(folder), "").key
        keys.add(fetched.key)
    assert len(keys) == 1 + (name in READ)


def test_every_file_that_a_tokenizer_names_is_fetched():
    sources = Path(transformers.__file__).parent.glob("models/*/tokenization_*.py")
    tables = (
        table
        for source in sources
        for table in re.findall(r"^VOCAB_FILES_NAMES = \{(.*?)\}", source.read_text(), re.M | re.S)
    )
    names = {name for table in tables for name in re.findall(r': "(.+?)"', table)}
    assert "bpe.codes" in names
    assert [name for name in names if not is_model_file(name)] == []
