# FORWARD textsiege.tasks.data.files
# ruff: noqa
from textsiege.tasks.data.files import is_url as is_url
from textsiege.tasks.data.files import download as downloaded
