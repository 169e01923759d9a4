# FORWARD textsiege.tasks.linking.knowledge
# ruff: noqa
from textsiege.tasks.linking.knowledge import OR as OR
from textsiege.tasks.linking.knowledge import golds_in as golds_in
from textsiege.tasks.linking.knowledge import Knowledge as Knowledge
from textsiege.tasks.linking.knowledge import Query as Query
from textsiege.tasks.linking.knowledge import Ranked as Ranked
