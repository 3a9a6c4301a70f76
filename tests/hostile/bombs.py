"""Small inputs that ask for a great deal."""

import io
import struct
import zipfile
import zlib
from functools import cache

MILLION = 10**6


@cache
def deflated(piece, times):
    """Raw deflate. After a full flush a block stands alone, so one can simply be repeated."""
    packer = zlib.compressobj(9, wbits=-15)
    block = packer.compress(piece) + packer.flush(zlib.Z_FULL_FLUSH)
    return block * times + packer.flush()


@cache
def zlib_stream(piece, times):
    checksum = 1
    for _ in range(times):
        checksum = zlib.adler32(piece, checksum)
    return b"\x78\xda" + deflated(piece, times) + struct.pack(">I", checksum)


def gzipped(megabytes):
    """Its checksum is wrong, but nobody should get that far."""
    return b"\x1f\x8b\x08" + bytes(7) + deflated(bytes(MILLION), megabytes) + bytes(8)


def archive(name, declared, megabytes=2000):
    """A ZIP file whose one entry says that it unpacks to `declared` bytes."""
    with zipfile.ZipFile(file := io.BytesIO(), "w") as written:
        written.writestr(name, deflated(bytes(MILLION), megabytes))
        entry = written.getinfo(name)
        entry.compress_type, entry.file_size = zipfile.ZIP_DEFLATED, declared
    return file.getvalue()


def png(width, height):
    """Black, one bit to a pixel."""

    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + zlib.crc32(kind + data).to_bytes(4)

    rows = zlib_stream(bytes(width // 8 + 1) * 100, height // 100)
    header = chunk(b"IHDR", struct.pack(">IIB4x", width, height, 1))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", rows) + chunk(b"IEND", b"")


def pdf(megabytes):
    """One page, whose drawing instructions are all spaces."""
    stream = zlib_stream(b" " * MILLION, megabytes)
    return (
        b"%%PDF-1.4\n1 0 obj <</Type/Catalog/Pages 2 0 R>> endobj\n"
        b"2 0 obj <</Type/Pages/Kids[3 0 R]/Count 1>> endobj\n"
        b"3 0 obj <</Type/Page/Parent 2 0 R/MediaBox[0 0 99 99]/Contents 4 0 R>> endobj\n"
        b"4 0 obj <</Filter/FlateDecode/Length %d>> stream\n%b\nendstream endobj\n"
        b"trailer <</Root 1 0 R>>\n%%%%EOF"
    ) % (len(stream), stream)


def with_entities(xml, words, secret):
    """The document with `words` as an entity, in each way that entities do harm."""
    levels = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
    kinds = {
        "nested": (f'<!ENTITY e0 "laugh">{levels}', "&e9;"),
        "repeated": (f'\n<!ENTITY e "{"x" * 3000}">\n', "&e;" * 400_000),
        "external": (f'<!ENTITY e SYSTEM "{secret}">', "&e;"),
    }
    assert words in xml
    body = xml.rpartition("?>")[2]
    return {
        kind: f"<!DOCTYPE a [{declared}]>\n{body.replace(words, used)}"
        for kind, (declared, used) in kinds.items()
    }
