"""Discovery is attacked as classification is."""

from textsiege.tasks.classification.attacks import ClassificationAttacks


class DiscoveryAttacks(ClassificationAttacks):
    pass
