# FORWARD textsiege.bench.describe
# ruff: noqa
from textsiege.bench.describe import PACKAGES as PACKAGES
from textsiege.bench.describe import describe as describe
from textsiege.bench.describe import with_provenance as with_provenance
from textsiege.bench.describe import _defender as _defender
from textsiege.bench.describe import _further_files as _further_files
from textsiege.bench.describe import _attack as _attack
from textsiege.bench.describe import _backbone as _backbone
from textsiege.bench.describe import outdates as outdates
from textsiege.bench.describe import _shown as _shown
