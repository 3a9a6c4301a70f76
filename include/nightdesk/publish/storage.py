"""Public storage: a local folder, or any fsspec address."""

import json
import secrets
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import fsspec

from nightdesk import durable
from nightdesk.project import Project

MANIFEST = "manifest.json"


class PublicStorage:
    def __init__(self, project: Project) -> None:
        address = project.settings.storage.public
        self._files, self._root = fsspec.url_to_fs(
            address if "://" in address else str(project.home / address), use_listings_cache=False
        )
        self._is_local = "file" in self._files.protocol

    def replace(self, folder: str, files: Mapping[str, Callable[[], bytes]], manifest: Any) -> None:
        """Change what a folder offers, in one step for whoever goes by its manifest.

        A file's name must change with its content. New files go in first, then the manifest is
        swapped, and only then are the files that it no longer lists removed.
        """
        place = f"{self._root}/{folder}"
        present = {path.rpartition("/")[2] for path in self._files.find(place, maxdepth=1)}
        for name in files.keys() - present:
            self._write(f"{place}/{name}", files[name]())
        self._write(f"{place}/{MANIFEST}", json.dumps(manifest, indent=1).encode())
        for name in present - files.keys() - {MANIFEST}:
            self._files.rm_file(f"{place}/{name}")

    def try_out(self) -> None:
        self._write(probe := f"{self._root}/.nightdesk-check", b"")
        self._files.rm_file(probe)

    def _write(self, path: str, data: bytes) -> None:
        if self._is_local:
            durable.make_folder(Path(path).parent, mode=0o755)
            durable.write(Path(path), data, mode=0o644)
            return
        folder, _, name = path.rpartition("/")
        self._files.makedirs(folder, exist_ok=True)
        # It keeps its ending, from which object stores take the content type.
        self._files.pipe_file(partial := f"{folder}/.{secrets.token_hex(4)}.{name}", data)
        self._files.mv(partial, path)
