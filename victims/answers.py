# FORWARD textsiege.victims.scores
# ruff: noqa
from textsiege.victims.scores import ALL_SCORES as ALL_SCORES
from textsiege.victims.scores import Answer as Answer
from textsiege.victims.scores import ContractError as ContractError
from textsiege.victims.scores import AmbiguousAnswer as AmbiguousAnswer
from textsiege.victims.scores import plain_answers as plain_answers
from textsiege.victims.scores import refuse_numbered_pairs as refuse_numbered_pairs
from textsiege.victims.scores import _listed as _listed
from textsiege.victims.scores import _plain as _plain
from textsiege.victims.scores import _is_pair as _is_pair
from textsiege.victims.scores import _named_scores as _named_scores
