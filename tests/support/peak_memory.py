"""Run a whole command, and measure its memory."""

import subprocess
import sys
from pathlib import Path

COMMAND = Path(sys.executable).with_name("textsiege")
# A process's peak starts at its parent's, so a small process stands between.
LAUNCHER = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def peak_megabytes(*arguments):
    """Run a command, and give the most memory that any one of its processes held."""
    peak = subprocess.check_output([sys.executable, "-c", LAUNCHER, COMMAND, *arguments])
    return round(int(peak) / (2**20 if sys.platform == "darwin" else 2**10))
