# FORWARD textsiege.victims.server.client
# ruff: noqa
from textsiege.victims.server.client import SECONDS_BEFORE_A_NOTICE as SECONDS_BEFORE_A_NOTICE
from textsiege.victims.server.client import RETRIES as RETRIES
from textsiege.victims.server.client import Batch as Batch
from textsiege.victims.server.client import Client as Client
