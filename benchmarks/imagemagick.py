"""The peer's way of rendering a strip: one call of ImageMagick."""

import shutil
import subprocess
from pathlib import Path

WIDTHS = (1800, 1200, 600)
QUALITY = {"png": 60, "webp": 85, "jpeg": 88}  # as ours


def render(path: Path, profile: Path | None) -> None:
    """Like ours, it shrinks first, and makes the smaller sizes from the largest."""
    command = [shutil.which("magick") or "/usr/bin/convert", str(path), "-resize", str(WIDTHS[0])]
    if profile:
        command += ["-intent", "Relative", "-black-point-compensation", "-profile", str(profile)]
    command += ["-strip", "-depth", "8", "-sampling-factor", "1x1", "-define", "webp:method=3"]
    for width in WIDTHS:
        command += ["(", "+clone", "-resize", str(width)]
        for form, quality in QUALITY.items():
            command += ["-quality", str(quality), "-write", f"peer-{path.stem}-{width}.{form}"]
        command += ["+delete", ")"]
    subprocess.run([*command, "null:"], cwd=path.parent, check=True)
