"""A job for worker processes, which import it by name."""

import os
import time


def start():
    return job


def job(task):
    yield task, os.getpid()
    if task == "die":
        os._exit(7)
    if task == "hang":
        time.sleep(600)
    yield task, "end"
