# FORWARD
# ruff: noqa
# mypy: ignore-errors
from textsiege.attackers.method import AttackMethod as Settings
from textsiege.attackers.method import StagedAttack as StagedSettings
from textsiege.attackers.search import SearchAttack as SearchSettings
from textsiege.attackers.threats import ResourceSet as ResourceSet
from textsiege.attackers.threats import Similarity as Similarity
from textsiege.attackers.methods.exhaustive import Exhaustive as ExhaustiveSettings
from textsiege.attackers.methods.disguise import Disguise as DisguiseSettings
from textsiege.attackers.methods.name_swap import NameSwap as NameSwapSettings
from textsiege.attackers.methods.non_adaptive import Typos as TyposSettings
from textsiege.attackers.methods.non_adaptive import Transfer as TransferSettings
from textsiege.attackers.methods.suite import Standard as CascadeSettings
Stages = tuple[tuple[str, Settings], ...]
Scope = str
