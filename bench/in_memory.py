# FORWARD
from textsiege.bench.specs.in_memory import as_function as as_function
from textsiege.tasks.data.formats import data_file as data_file
