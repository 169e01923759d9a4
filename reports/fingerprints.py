# FORWARD textsiege.core.fingerprints
# ruff: noqa
from textsiege.core.fingerprints import CONNECTION as CONNECTION
from textsiege.core.fingerprints import defender_inputs as defender_inputs
from textsiege.core.fingerprints import training_inputs as training_inputs
from textsiege.core.fingerprints import attack_inputs as attack_inputs
from textsiege.core.fingerprints import defender_fingerprint as defender_fingerprint
from textsiege.core.fingerprints import attack_fingerprint as attack_fingerprint
from textsiege.core.fingerprints import _counted as _counted
from textsiege.core.fingerprints import _given as _given
