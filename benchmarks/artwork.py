"""Print strips to three widths in three formats, beside one ImageMagick call for each.

Needs ImageMagick. Ours is timed as a task runs it: in a process that has the libraries loaded.
The time through `nightdesk inspect`, which has to start Python first, is given too.
"""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy
import pyvips
from PIL import Image, ImageChops, ImageCms

from benchmarks import imagemagick as peer
from benchmarks.harness import best_of, finish, require
from nightdesk.demo import works
from nightdesk.files.reading import opened
from nightdesk.files.rendering import render
from nightdesk.parsing import File
from nightdesk.parsing.registry import Parsers

WIDTHS, FORMATS = peer.WIDTHS, tuple(peer.QUALITY)
PARSERS = Parsers(None)
# getrusage would count the memory of the process that it was forked from.
WITH_PEAK_MEMORY = """
import atexit, runpy
atexit.register(lambda: print(*(line for line in open("/proc/self/status") if "VmHWM" in line)))
runpy.run_module("nightdesk", run_name="__main__")
"""
# Images of this size are the point.
Image.MAX_IMAGE_PIXELS = None


def make_samples(folder: Path) -> list[Path]:
    for name in ("cmyk", "srgb"):
        (folder / f"{name}.icc").write_bytes(pyvips.Image.profile_load(name))
    colour = works.strip(600)
    # A little grain, as a scan has.
    grain = Image.effect_noise((colour.width // 8, colour.height // 8), 6).resize(colour.size)
    colour = ImageChops.add(colour, Image.merge("CMYK", [grain] * 4), offset=-128)
    profile = (folder / "cmyk.icc").read_bytes()
    colour.save(folder / "colour.tif", compression="tiff_lzw", icc_profile=profile)
    halftone = works.strip(300).convert("L").convert("1").resize((15_600, 4800))
    halftone.save(folder / "bilevel.tif", compression="group4")
    return [folder / "colour.tif", folder / "bilevel.tif"]


def ours(path: Path) -> None:
    with opened(File(path, path.name), PARSERS) as (_, content):
        for each in render(content, WIDTHS, FORMATS):
            path.with_name(f"ours-{path.stem}-{each.width}.{each.format}").write_bytes(each.data)


def imagemagick(path: Path) -> None:
    peer.render(path, path.with_name("srgb.icc") if path.stem == "colour" else None)


def colour_error(original: Path, rendition: Path) -> float:
    """Mean CIE76 ΔE from littleCMS's conversion of the whole original, shrunk afterwards."""
    made = Image.open(rendition).convert("RGB")
    exact = ImageCms.profileToProfile(
        Image.open(original),
        str(original.with_name("cmyk.icc")),
        ImageCms.createProfile("sRGB"),
        ImageCms.Intent.RELATIVE_COLORIMETRIC,
        "RGB",
        flags=ImageCms.Flags.BLACKPOINTCOMPENSATION,
    )
    assert exact
    pair = (made, exact.resize(made.size, Image.Resampling.LANCZOS))
    one, other = (
        pyvips.Image.new_from_array(numpy.asarray(i), interpretation="srgb") for i in pair
    )
    return float(one.dE76(other).avg())


def inspect(path: Path) -> float:
    """Render through the command, and return its peak memory in MB."""
    command = [
        sys.executable,
        "-c",
        WITH_PEAK_MEMORY,
        "inspect",
        "--out",
        str(path.parent),
        str(path),
    ]
    return int(subprocess.check_output(command).split()[-2]) / 1024


def page_of(strip: Path, **how: object) -> Path:
    """A page of 200 megapixels, tiled from a strip."""
    tile, path = pyvips.Image.new_from_file(str(strip)), strip.with_stem(f"page-{strip.stem}")
    tile.replicate(3, 9).crop(0, 0, 15_600, 12_900).tiffsave(str(path), **how)
    return path


def main() -> None:
    with tempfile.TemporaryDirectory(prefix="nightdesk-bench-") as scratch:
        strips = colour, bilevel = make_samples(Path(scratch))
        figures = {
            f"{side.__name__}_{path.stem}_s": best_of(3, partial(side, path))
            for path in strips
            for side in (ours, imagemagick)
        }
        for made in Path(scratch).glob("peer-*"):
            theirs, mine = (
                Image.open(p) for p in (made, made.with_name(made.name.replace("peer", "ours")))
            )
            require(
                (theirs.size, theirs.format) == (mine.size, mine.format), f"{made.name} differs"
            )
        require(len(list(Path(scratch).glob("peer-*"))) == 18, "renditions are missing")
        error = colour_error(colour, Path(scratch, "ours-colour-1800.png"))
        require(error < 1, f"the colour is off by ΔE {error:.1f}")
        total = {
            side: sum(v for k, v in figures.items() if k.startswith(side))
            for side in ("ours", "image")
        }
        finish(
            **figures,
            command_colour_s=best_of(2, partial(inspect, colour)),
            delta_e=error,
            page_colour_mb=inspect(page_of(colour, compression="lzw")),
            page_bilevel_mb=inspect(page_of(bilevel, compression="ccittfax4", bitdepth=1)),
            speedup=total["image"] / total["ours"],
        )


if __name__ == "__main__":
    main()
