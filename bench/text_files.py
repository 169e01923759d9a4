# FORWARD textsiege.tasks.data.files
# ruff: noqa
from textsiege.tasks.data.files import TextFile as TextFile
from textsiege.tasks.data.files import CODE_FENCE as CODE_FENCE
from textsiege.tasks.data.files import open_binary as opened
