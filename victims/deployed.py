# FORWARD textsiege.victims.settings
# ruff: noqa
from textsiege.victims.settings import Format as Format
from textsiege.victims.settings import HEADER_FROM_ENV as HEADER_FROM_ENV
from textsiege.victims.settings import SECRET as SECRET
from textsiege.victims.settings import UNUSED_KEYS as UNUSED_KEYS
from textsiege.victims.settings import _ADDRESS as _ADDRESS
from textsiege.victims.settings import _SLOT as _SLOT
from textsiege.victims.settings import Server as Server
from textsiege.victims.settings import Http as Http
from textsiege.victims.settings import Prompt as Prompt
from textsiege.victims.settings import ZeroShot as ZeroShot
from textsiege.victims.settings import filled as filled
