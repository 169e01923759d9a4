"""The built-in defences, by the `kind` that a config gives. A task lists its own in its models."""

from pkgutil import resolve_name

from textsiege.defenders.base import Baseline, Defender

_CLASSES = {
    "fgm": "adversarial_training:FGM",
    "fgsm": "adversarial_training:FGSM",
    "pgd": "adversarial_training:PGD",
    "freeat": "adversarial_training:FreeAT",
    "freelb": "adversarial_training:FreeLB",
    "freelb++": "adversarial_training:FreeLBPlusPlus",
    "tavat": "adversarial_training:TAVAT",
    "infobert": "infobert:InfoBERT",
    "stabilizer": "stabilizer:Stabilizer",
    "stabilizer-transfer": "stabilizer:StabilizerTransfer",
    "love": "love:LOVE",
    "edit-training": "edit_training:EditTraining",
    "ada": "ada:ADA",
    "mixada": "ada:MixADA",
    "dne": "dne:DNE",
    "ascc": "ascc:ASCC",
    "safer": "smoothing:SAFER",
    "ranmask": "smoothing:RanMASK",
    "rsmi": "rsmi:RSMI",
    "flooding": "losses:Flooding",
    "label-smoothing": "losses:LabelSmoothing",
    "temperature": "losses:Temperature",
    "normalise": "filters:Normalise",
    "spelling": "filters:Spelling",
    "windows": "filters:Windows",
    "sent": "sent:SENT",
    "names-only": "controls:NamesOnly",
    "no-names": "controls:NoNames",
    "no-aspect": "controls:NoAspect",
}
METHODS: dict[str, type[Defender]] = {"baseline": Baseline} | {
    kind: resolve_name(f"{__package__}.{name}") for kind, name in _CLASSES.items()
}
