"""A lock between the processes of one host, which the system releases when its holders die."""

import fcntl
from typing import TextIO


def try_lock(file: TextIO) -> bool:
    """False if another holds it. Closing the file releases it."""
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
