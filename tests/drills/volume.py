"""A small volume of the drill's own, so that filling it harms nothing else."""

import os
import subprocess
import threading
from contextlib import contextmanager, suppress


@contextmanager
def mounted(folder):
    """Yields whether this user may mount one. If not, it is an ordinary folder."""
    folder.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=500m,mode=755", "nightdesk-drill", folder]
    is_mounted = subprocess.run(mount, capture_output=True).returncode == 0
    try:
        yield is_mounted
    finally:
        if is_mounted:
            subprocess.run(["umount", "--lazy", folder], check=True)


@contextmanager
def full(folder):
    """Whatever room is freed meanwhile is taken too."""
    assert folder.is_mount()
    over, ballast = threading.Event(), folder / "ballast"

    def fill():
        room = os.statvfs(folder)
        with suppress(OSError):
            os.posix_fallocate(file.fileno(), ballast.stat().st_size, room.f_bavail * room.f_frsize)

    def keep_full():
        while not over.wait(0.05):
            fill()

    with ballast.open("wb") as file:
        fill()
        (filler := threading.Thread(target=keep_full)).start()
        try:
            yield
        finally:
            over.set()
            filler.join()
            ballast.unlink()
