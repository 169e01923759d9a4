# FORWARD textsiege.tasks.linking.candidates
# ruff: noqa
from textsiege.tasks.linking.candidates import KNOWLEDGE_FILE as KNOWLEDGE_FILE
from textsiege.tasks.linking.candidates import MAX_CANDIDATES as MOST_CANDIDATES
from textsiege.tasks.linking.candidates import MAX_CACHED as MAX_REMEMBERED
from textsiege.tasks.linking.candidates import DECIMALS as DECIMALS
from textsiege.tasks.linking.candidates import LinkCandidate as Candidate
from textsiege.tasks.linking.candidates import CandidateGenerator as Generator
from textsiege.tasks.linking.candidates import mention_of as mention_of
