# FORWARD
# ruff: noqa
import textsiege.tasks.classification.metrics as _metrics

FLAGS = {"below-chance": _metrics.BELOW_CHANCE}
