# FORWARD textsiege.victims.server.connection
# ruff: noqa
from textsiege.victims.server.connection import LONGEST_PAUSE as LONGEST_PAUSE
from textsiege.victims.server.connection import FIRST_WAIT as FIRST_WAIT
from textsiege.victims.server.connection import LONGEST_WAIT as LONGEST_WAIT
from textsiege.victims.server.connection import ATTEMPTS as ATTEMPTS
from textsiege.victims.server.connection import ATTEMPTS_WHILE_BUSY as ATTEMPTS_WHILE_BUSY
from textsiege.victims.server.connection import FEW_ATTEMPTS as FEW_ATTEMPTS
from textsiege.victims.server.connection import ATTEMPTS_IN_SILENCE as ATTEMPTS_IN_SILENCE
from textsiege.victims.server.connection import OF_THE_TEXTS as OF_THE_TEXTS
from textsiege.victims.server.connection import QUOTED as QUOTED
from textsiege.victims.server.connection import Refused as Refused
from textsiege.victims.server.connection import Faulty as Faulty
from textsiege.victims.server.connection import Silent as Silent
from textsiege.victims.server.connection import Unavailable as Unavailable
from textsiege.victims.server.connection import Busy as Busy
from textsiege.victims.server.connection import Connection as Connection
from textsiege.victims.server.connection import _with_route as _with_route
from textsiege.victims.server.connection import _headers as _headers
from textsiege.victims.server.connection import _seconds_in as _seconds_in
from textsiege.victims.server.connection import _is_finite as _is_finite
