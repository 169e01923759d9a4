# FORWARD
# ruff: noqa
from textsiege.bench.store.export import export as export
from textsiege.bench.store.result_file import runs_in as runs_in
from textsiege.bench.store.result_file import result_paths as result_paths
from textsiege.bench.store.result_file import read_result as read_result
