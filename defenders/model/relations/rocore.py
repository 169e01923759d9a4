# FORWARD textsiege.tasks.discovery.clusters
# ruff: noqa
from textsiege.tasks.discovery.clusters import WIDTHS as WIDTHS
from textsiege.tasks.discovery.clusters import BATCH as BATCH
from textsiege.tasks.discovery.clusters import CENTRE_WEIGHT as CENTRE_WEIGHT
from textsiege.tasks.discovery.clusters import PENALTY as PENALTY
from textsiege.tasks.discovery.clusters import MARGIN as MARGIN
from textsiege.tasks.discovery.clusters import k_means as k_means
from textsiege.tasks.discovery.clusters import fit_k_means as fit_k_means
from textsiege.tasks.discovery.clusters import pair_loss as pair_loss
from textsiege.tasks.discovery.clusters import fit_rocore as fit_rocore
