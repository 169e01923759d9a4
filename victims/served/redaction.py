# FORWARD textsiege.victims.server.connection
# ruff: noqa
from textsiege.victims.server.connection import HIDDEN as HIDDEN
from textsiege.victims.server.connection import PIECE as PIECE
from textsiege.victims.server.connection import SHORTEST_URL_SECRET as SHORTEST_URL_SECRET
from textsiege.victims.server.connection import Redactor as Redactor
from textsiege.victims.server.connection import secrets_in as secrets_in
from textsiege.victims.server.connection import _spellings as _spellings
