# FORWARD textsiege.tasks.tagging.models
# ruff: noqa
from textsiege.tasks.tagging.models import BiLstmCrf as BiLstmCrf
from textsiege.tasks.tagging.models import TeacherStudent as TeacherStudent
from textsiege.tasks.tagging.models import Generative as Generative
