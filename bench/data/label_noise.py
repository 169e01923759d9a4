# FORWARD textsiege.tasks.data.dataset
# ruff: noqa
from textsiege.tasks.data.dataset import with_label_noise as with_label_noise
