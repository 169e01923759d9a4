"""Folders that are built once for all of pytest-xdist's workers."""

import os
import shutil

from filelock import FileLock


def shared_folder(tmp_path_factory, name, build):
    """The folder that `build(folder)` fills. Tests only read it."""
    root = tmp_path_factory.getbasetemp()
    if "PYTEST_XDIST_WORKER" in os.environ:
        root = root.parent
    folder, done = root / name, root / f"{name}.done"
    with FileLock(root / f"{name}.lock"):
        if not done.exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            build(folder)
            done.touch()
    return folder
