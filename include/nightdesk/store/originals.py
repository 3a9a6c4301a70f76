"""Mails and pages exactly as they came, each named by the hash of its content."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from nightdesk import durable


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


@dataclass(frozen=True)
class Originals:
    root: Path

    def keep(self, data: bytes) -> str:
        name = digest(data)
        durable.write(self.path(name), data)
        return name

    def read(self, name: str) -> bytes:
        return self.path(name).read_bytes()

    def path(self, name: str) -> Path:
        return self.root / name[:2] / name
