# FORWARD textsiege.tasks.linking.rankers
# ruff: noqa
from textsiege.tasks.linking.rankers import TextCandidate as Trial
from textsiege.tasks.linking.rankers import LinkerNetwork as LinkingModel
from textsiege.tasks.linking.rankers import TrainedRanker as TrainedRanker
