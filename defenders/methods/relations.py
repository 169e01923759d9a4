# FORWARD
# ruff: noqa
from textsiege.tasks.classification.models import Counts as Counts
from textsiege.tasks.classification.models import CoLAKE as CoLAKE
from textsiege.tasks.discovery.models import KMeans as KMeans
from textsiege.tasks.discovery.models import RoCORE as RoCORE
