import grp
import os
import pwd
import secrets
import subprocess
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import trustme
from imapclient import IMAPClient

from nightdesk.launcher.local import free_port
from tests.servers.base import IS_ROOT, Daemon, program, server_folder

PASSWORD = "secret"
CONFIG = """
base_dir = {folder}/run
state_dir = {folder}/state
log_path = {folder}/log
protocols = imap
listen = 127.0.0.1
ssl_cert = <{folder}/server.pem
ssl_key = <{folder}/server.pem
disable_plaintext_auth = no
auth_mechanisms = plain xoauth2
auth_failure_delay = 0
mail_location = maildir:~/Maildir
default_internal_user = {internal}
default_internal_group = {internal_group}
default_login_user = {login}
passdb {{
  driver = static
  args = password={password}
}}
userdb {{
  driver = static
  args = uid={user} gid={group} home={folder}/mail/%u
}}
service anvil {{
  chroot =
  unix_listener anvil-auth-penalty {{
    mode = 0
  }}
}}
service imap-login {{
  chroot =
  inet_listener imap {{
    port = {port}
  }}
  inet_listener imaps {{
    port = {tls_port}
  }}
}}
{extra}
"""


@dataclass
class Dovecot:
    folder: Path
    port: int
    tls_port: int
    daemon: Daemon | None = None

    def account(self):
        return Account(self, f"editor{secrets.token_hex(4)}")


@dataclass
class Account:
    server: Dovecot
    user: str

    def uri(self, password=PASSWORD, options="", port=None):
        place = f"127.0.0.1:{port or self.server.tls_port}"
        return (
            f"imap://{self.user}:{password}@{place}?ca_file={self.server.folder}/ca.pem&{options}"
        )

    @contextmanager
    def client(self):
        with IMAPClient("127.0.0.1", self.server.port, ssl=False) as client:
            client.login(self.user, PASSWORD)
            client.select_folder("INBOX")
            yield client

    def deliver(self, mail, at=None, flags=()):
        with self.client() as client:
            client.append("INBOX", mail, flags, at)

    def put_in_maildir(self, mail):
        """As a mail server does. For a large mail it is far quicker than IMAP."""
        with self.client():  # the first sign-in makes the folders
            new = self.server.folder / "mail" / self.user / "Maildir/new"
        (new / f"{time.time():.6f}.test").write_bytes(mail)

    def drop_connections(self):
        self._admin("kick", self.user)

    def renumber(self):
        self._admin("mailbox", "update", "-u", self.user, "--uid-validity", "4242", "INBOX")

    def _admin(self, *arguments):
        command = ["doveadm", "-c", self.server.folder / "dovecot.conf", *arguments]
        subprocess.run(command, check=True, capture_output=True)


@contextmanager
def start(extra=""):
    dovecot = program("dovecot", "dovecot-imapd")
    me, my_group = pwd.getpwuid(os.getuid()).pw_name, grp.getgrgid(os.getgid()).gr_name
    roles = ("user", "group", "internal", "internal_group", "login")
    as_root = ("nobody", "nogroup", "dovecot", "dovecot", "dovenull")
    users = dict(zip(roles, as_root if IS_ROOT else (me, my_group, me, my_group, me), strict=True))
    with server_folder() as folder:
        server = Dovecot(folder, free_port(), free_port())
        authority = trustme.CA()
        authority.cert_pem.write_to_path(folder / "ca.pem")
        certificate = authority.issue_cert("127.0.0.1")
        certificate.private_key_and_cert_chain_pem.write_to_path(folder / "server.pem")
        (folder / "mail").mkdir()
        (folder / "mail").chmod(0o777)
        config = CONFIG.format(**vars(server), **users, password=PASSWORD, extra=extra)
        (folder / "dovecot.conf").write_text(config)
        command = [dovecot, "-F", "-c", folder / "dovecot.conf"]
        with Daemon(server.port, command, folder / "out") as server.daemon:
            yield server
