"""Finding out which Ray to use, without importing it."""

import os
import re
import socket
import sys
from pathlib import Path

from cdmf.errors import InputError

_HOST_AND_PORT = re.compile(r"\[?([\w.:-]+?)\]?:(\d{1,5})")


def ray_address(asked: str | None) -> str | None:
    """One of local, auto and HOST:PORT; or None, to train in this process."""
    address = asked or "auto"
    if address == "auto":
        address = os.environ.get("RAY_ADDRESS") or asked or started_here() or "off"
    if address not in ("off", "local", "auto") and not _HOST_AND_PORT.fullmatch(address):
        source = "--ray" if address == asked else "RAY_ADDRESS"
        raise InputError(
            f"{source} must be local, auto, off or the head's HOST:PORT, not {address!r}. To "
            "train on a cluster that this machine is no node of, use --cluster."
        )
    return None if address == "off" else address


def started_here() -> str | None:
    """The address that this user's `ray start` left on this machine, if that Ray still runs."""
    linux_temp = os.environ.get("TMPDIR") if sys.platform == "linux" else None
    note = Path(os.environ.get("RAY_TMPDIR") or linux_temp or "/tmp", "ray/ray_current_cluster")
    if os.name != "posix" or not os.access(note, os.R_OK) or note.stat().st_uid != os.getuid():
        return None
    address = note.read_text().strip()
    return address if answers(address) else None


def answers(address: str) -> bool:
    if not (parts := _HOST_AND_PORT.fullmatch(address)):
        return False
    try:
        socket.create_connection((parts[1], int(parts[2])), timeout=3).close()
    except (OSError, OverflowError):
        return False
    return True
