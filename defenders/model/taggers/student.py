# FORWARD textsiege.tasks.tagging.lstm
# ruff: noqa
from textsiege.tasks.tagging.lstm import Student as Student
from textsiege.tasks.tagging.lstm import TeacherStudentTagger as TaughtTagger
