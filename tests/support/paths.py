"""Where the checkout is."""

import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[2]
TESTS = ROOT / "tests"


def is_in_a_clone(path):
    """A file that git ignores may lie in this checkout, but no one else has it."""
    ignored = subprocess.run(["git", "check-ignore", "--quiet", path], cwd=ROOT, check=False)
    return path.exists() and ignored.returncode != 0
