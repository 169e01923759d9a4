# FORWARD textsiege.bench.stages.plugin_check
# ruff: noqa
from textsiege.bench.stages.plugin_check import BATCH_SIZE as BATCH_SIZE
from textsiege.bench.stages.plugin_check import EXAMPLES as EXAMPLES
from textsiege.bench.stages.plugin_check import TRIED_WORDS as TRIED_WORDS
from textsiege.bench.stages.plugin_check import HEAD_GAIN as HEAD_GAIN
from textsiege.bench.stages.plugin_check import UNSTEADY as UNSTEADY
from textsiege.bench.stages.plugin_check import Finding as Finding
from textsiege.bench.stages.plugin_check import check_entry as check_entry
from textsiege.bench.stages.plugin_check import _defender_findings as _defender_findings
from textsiege.bench.stages.plugin_check import _training_findings as _training_findings
from textsiege.bench.stages.plugin_check import _victim_findings as _victim_findings
from textsiege.bench.stages.plugin_check import _attack_findings as _attack_findings
from textsiege.bench.stages.plugin_check import _same_weights as _same_weights
from textsiege.bench.stages.plugin_check import _is_idle as _is_idle
