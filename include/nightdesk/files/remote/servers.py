"""Listing and downloading over FTP, FTPS and SFTP."""

import errno
import ftplib
import socket
import ssl
import stat
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Protocol
from urllib.parse import SplitResult, unquote, urlsplit

import paramiko

from nightdesk.connections import Connection
from nightdesk.net.tls import verifying_context
from nightdesk.outcomes import Fault

TIMEOUT = 60
Write = Callable[[bytes], object]


@dataclass(frozen=True)
class Entry:
    size: int
    modified: datetime


class Unreadable(OSError):
    """The server will not give this one file or folder, but may give the others."""


class Server(Protocol):
    def list(self, folder: str) -> Iterator[tuple[str, Entry | None]]:
        """Each name in the folder, with None for one that is a folder itself."""

    def download(self, path: str, write: Write) -> None: ...


@contextmanager
def connect(url: str, sign_in: Connection) -> Iterator[tuple[Server, str]]:
    """The server, and the folder that the address names."""
    address = urlsplit(url)
    opener = _sftp if address.scheme == "sftp" else _ftp
    try:
        with opener(address, sign_in) as server:
            # As in any FTP address, the path starts at the user's home unless it has two slashes.
            yield server, unquote(address.path[1:]).rstrip("/") or "."
    except (OSError, EOFError, ftplib.Error, paramiko.SSHException) as error:
        raise Fault(f"{address.hostname}: {error or type(error).__name__}") from None


class _SecureFtp(ftplib.FTP_TLS):
    def ntransfercmd(
        self, cmd: str, rest: int | str | None = None
    ) -> tuple[socket.socket, int | None]:
        """Most servers want data to use the control connection's TLS session. ftplib does not."""
        data, size = ftplib.FTP.ntransfercmd(self, cmd, rest)
        assert isinstance(self.sock, ssl.SSLSocket)
        return self.context.wrap_socket(
            data, server_hostname=self.host, session=self.sock.session
        ), size


@contextmanager
def _ftp(address: SplitResult, sign_in: Connection) -> Iterator[Server]:
    # Latin-1 lets a name of any bytes through unchanged.
    if address.scheme == "ftps":
        context = verifying_context(sign_in.extra.get("ca_file"))
        ftp: ftplib.FTP = _SecureFtp(context=context, timeout=TIMEOUT, encoding="latin-1")
    else:
        ftp = ftplib.FTP(timeout=TIMEOUT, encoding="latin-1")
    with closing(ftp):
        ftp.connect(address.hostname or "", address.port or 21)
        ftp.login(_to_wire(sign_in.login), _to_wire(sign_in.password))
        if isinstance(ftp, ftplib.FTP_TLS):
            ftp.prot_p()
        yield _Ftp(ftp)


def _to_wire(text: str) -> str:
    return text.encode(errors="surrogateescape").decode("latin-1")


@contextmanager
def _ftp_refusals() -> Iterator[None]:
    try:
        yield
    except (ftplib.error_perm, ftplib.error_temp) as error:
        if str(error).startswith(("45", "55")):  # the replies that are about the file system
            raise Unreadable(str(error)) from None
        raise


class _Ftp:
    def __init__(self, ftp: ftplib.FTP) -> None:
        self._ftp = ftp

    def list(self, folder: str) -> Iterator[tuple[str, Entry | None]]:
        with _ftp_refusals():
            try:
                listed = [*self._ftp.mlsd(_to_wire(folder))]
            except ftplib.error_perm as error:
                if str(error).startswith("501"):  # MLSD's answer for what is not a folder
                    raise Unreadable(str(error)) from None
                if not str(error).startswith(("500", "502")):
                    raise
                listed = [*self._list_by_asking(_to_wire(folder))]  # vsftpd has no MLSD
        for wire, facts in listed:
            name = wire.encode("latin-1").decode(errors="surrogateescape")
            if facts.get("type", "").lower() == "dir":
                yield name, None
            elif facts.get("type", "").lower() == "file":
                modified = datetime.strptime(facts["modify"][:14], "%Y%m%d%H%M%S").replace(
                    tzinfo=UTC
                )
                yield name, Entry(int(facts["size"]), modified)

    def _list_by_asking(self, folder: str) -> Iterator[tuple[str, dict[str, str]]]:
        names = [path.rpartition("/")[2] for path in self._ftp.nlst(folder)]
        self._ftp.voidcmd("TYPE I")
        for name in names:
            try:
                size, modified = (
                    self._ftp.sendcmd(f"{ask} {folder}/{name}")[4:] for ask in ("SIZE", "MDTM")
                )
            except ftplib.error_perm:
                yield name, {"type": "dir"}
            else:
                yield name, {"type": "file", "size": size, "modify": modified}

    def download(self, path: str, write: Write) -> None:
        with _ftp_refusals():
            self._ftp.retrbinary(f"RETR {_to_wire(path)}", write, blocksize=256 * 1024)


@contextmanager
def _sftp(address: SplitResult, sign_in: Connection) -> Iterator[Server]:
    """The server's key must be known: paramiko's default is to refuse any other."""
    with paramiko.SSHClient() as ssh:
        ssh.load_system_host_keys(sign_in.extra.get("known_hosts"))
        ssh.connect(
            address.hostname or "",
            address.port or 22,
            sign_in.login,
            sign_in.password or None,
            key_filename=sign_in.extra.get("key_file"),
            timeout=TIMEOUT,
            allow_agent=False,
            look_for_keys=False,
        )
        with ssh.open_sftp() as sftp:
            if channel := sftp.get_channel():
                channel.settimeout(TIMEOUT)
            yield _Sftp(sftp)


@contextmanager
def _sftp_refusals() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        # Paramiko gives the protocol's catch-all status no number.
        if error.errno in (errno.EACCES, errno.ENOENT) or str(error) == "Failure":
            raise Unreadable(error.strerror or str(error)) from None
        raise


class _Sftp:
    def __init__(self, sftp: paramiko.SFTPClient) -> None:
        self._sftp = sftp

    def list(self, folder: str) -> Iterator[tuple[str, Entry | None]]:
        with _sftp_refusals():
            listed = self._sftp.listdir_attr(folder)
        for entry in listed:
            if stat.S_ISDIR(entry.st_mode or 0):
                yield entry.filename, None
            elif stat.S_ISREG(entry.st_mode or 0):
                yield (
                    entry.filename,
                    Entry(entry.st_size or 0, datetime.fromtimestamp(entry.st_mtime or 0, UTC)),
                )

    def download(self, path: str, write: Write) -> None:
        with _sftp_refusals(), self._sftp.open(path, "rb") as remote:
            remote.prefetch(max_concurrent_requests=64)
            while chunk := remote.read(256 * 1024):
                write(chunk)
