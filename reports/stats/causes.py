# FORWARD
# ruff: noqa
DETECTOR_REMEDY = "Check task.positive, the order of its scores, and its threshold."
TAGGER_REMEDY = "Check the types, or train longer or with another seed."
