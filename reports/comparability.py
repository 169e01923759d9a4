"""Whether two runs measure the same thing, and if not, why.

The attacks' fingerprints decide whether they are the same. Their settings only give the reason.
"""

from textsiege.core.fingerprints import attack_fingerprint
from textsiege.core.hashing import stable_hash
from textsiege.core.manifest import ResourcesEntry
from textsiege.reports.run_data import RunData

_RESOURCE_ROLES = {
    "encoder": "sentence encoder",
    "masked_lm": "masked LM",
    "stopwords": "stop words",
}


def attack_identities(run: RunData) -> dict[str, str]:
    """For each attack's name, its fingerprint together with the sources of a transfer."""
    return {
        attack.name: stable_hash(attack_fingerprint(run.manifest, attack), attack.sources)
        for attack in run.manifest.attacks
    }


def board_id(run: RunData) -> str:
    """A name for the run's board, which stays the same as rows and other boards are added."""
    data = run.manifest.data
    attacks = sorted(attack_identities(run).values())
    return stable_hash(run.task.comparable_settings, data.test_size, sorted(data.sample), attacks)[
        :8
    ]


def other_revisions(first: RunData, second: RunData) -> list[str]:
    """The parts of textsiege that both used, and that were fixed between the two."""
    ours, theirs = first.manifest.revisions, second.manifest.revisions
    return [part for part in ours if theirs.get(part, ours[part]) != ours[part]]


def differences(first: RunData, second: RunData) -> list[str]:
    """Why the two cannot be compared. Empty if they can."""
    ours, theirs = first.manifest, second.manifest
    if first.task.comparable_settings != second.task.comparable_settings:
        return [f"the tasks differ ({_both(first.task.kind, second.task.kind, 'other keys')})"]
    if not _same_test_data(first, second):
        names = _both(ours.data.name, theirs.data.name, "other rows or labels")
        if ours.config["data"].get("max_test") != theirs.config["data"].get("max_test"):
            names = "they have another data.max_test, which a server has by default"
        return [f"the test data differ ({names})"]
    reasons = []
    if set(ours.data.sample) != set(theirs.data.sample):
        sizes = [f"{len(manifest.data.sample):,} examples" for manifest in (ours, theirs)]
        reasons.append(f"the samples differ ({_both(sizes[0], sizes[1], 'other examples')})")
    if fixed := other_revisions(first, second):
        reasons.append(f"they were made by releases of textsiege that differ ({', '.join(fixed)})")
    if {*attack_identities(first).values()} != {*attack_identities(second).values()}:
        reasons += _why_attacks_differ(first, second, releases_differ=bool(fixed))
    return reasons


def _why_attacks_differ(first: RunData, second: RunData, releases_differ: bool) -> list[str]:
    ours, theirs = first.manifest, second.manifest
    reasons = _resource_differences(ours.resources, theirs.resources)
    if ours.data.attack_field != theirs.data.attack_field:
        reasons.append("they attack different texts of each pair")
    if ours.precision != theirs.precision:
        reasons.append(f"the precisions differ ({_both(ours.precision, theirs.precision)})")
    return reasons or ([] if releases_differ else _threat_differences(first, second))


def _both(first: str, second: str, if_the_same: str = "") -> str:
    return if_the_same if first == second else f"{first} and {second}"


def _same_test_data(first: RunData, second: RunData) -> bool:
    if first.manifest.data.keys["test"] == second.manifest.data.keys["test"]:
        return True
    if first.manifest.data.test_size != second.manifest.data.test_size:
        return False
    if first.task.protect:  # the same texts and labels may have other spans
        return False
    # Two checkpoints may number the same named classes differently.
    labels = [_label_names(run) for run in (first, second)]
    return bool(labels[0]) and labels[0] == labels[1]


def _label_names(run: RunData) -> list[str]:
    """In order of id. A result file has only the sample's ids, which are compared separately."""
    predictions = max(run.predictions.values(), key=len).sort_values("example")
    return [run.task.answers.show(label).lower() for label in predictions["label"]]


def _resource_differences(ours: ResourcesEntry, theirs: ResourcesEntry) -> list[str]:
    if ours.set != theirs.set:
        return [f"the resource sets differ ({_both(ours.set, theirs.set)})"]
    roles = ours.keys.keys() | theirs.keys.keys()
    if "masked_lm" not in ours.keys.keys() & theirs.keys.keys():
        roles -= {"masked_lm"}  # then the attacks differ, which says more
    return [
        f"the resources differ ({_RESOURCE_ROLES.get(role, role)})"
        for role in sorted(roles)
        if ours.keys.get(role) != theirs.keys.get(role)
    ]


def _threat_differences(first: RunData, second: RunData) -> list[str]:
    identities = [attack_identities(run) for run in (first, second)]
    reasons = []
    ours, theirs = first.manifest.config, second.manifest.config
    changed = [key for key, value in ours["threat"].items() if theirs["threat"].get(key) != value]
    if changed:
        values = (
            ", ".join(f"{key} {config['threat'].get(key) or 'unset'}" for key in changed)
            for config in (ours, theirs)
        )
        reasons.append(f"the threat models differ ({' against '.join(values)})")
    unshared = [  # for each run, the titles of the attacks that the other lacks
        ", ".join(run.attack_titles[name] for name in here if here[name] not in there.values())
        for run, here, there in zip((first, second), identities, identities[::-1], strict=True)
    ]
    kinds = [{attack["kind"] for attack in config["attacks"]} for config in (ours, theirs)]
    if kinds[0] != kinds[1] or (unshared[0] != unshared[1] and not reasons):
        sides = " against ".join(titles or "none" for titles in unshared)
        reasons.append(f"the attacks differ ({sides})")
    sources = [[attack.sources for attack in run.manifest.attacks] for run in (first, second)]
    if not reasons and sorted(filter(None, sources[0])) != sorted(filter(None, sources[1])):
        return ["their transfers take texts from different models"]
    codes = [{attack.code for attack in run.manifest.attacks} for run in (first, second)]
    if not reasons and codes[0] != codes[1]:
        return ["the code of a plug-in attack differs, which any edit to its file brings about"]
    return reasons or [f"the settings of {unshared[0]} differ{_differing_keys(first, second)}"]


def _differing_keys(first: RunData, second: RunData) -> str:
    """Between the attacks of one name, as a default that changed may cause it."""
    theirs = {attack.name: attack.settings for attack in second.manifest.attacks}
    pairs = [
        (each.settings, theirs.get(each.name, each.settings)) for each in first.manifest.attacks
    ]
    shown = {
        f"{key} {value} against {other.get(key)}"
        for own, other in pairs
        for key, value in own.items()
        if other.get(key) != value and not isinstance(value, list | tuple)
    }
    return f" ({', '.join(sorted(shown))})" if shown else ""
