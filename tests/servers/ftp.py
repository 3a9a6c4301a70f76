import threading
from contextlib import contextmanager
from types import SimpleNamespace

import trustme
from pyftpdlib.authorizers import DummyAuthorizer
from pyftpdlib.handlers import FTPHandler, TLS_FTPHandler
from pyftpdlib.ioloop import IOLoop
from pyftpdlib.servers import FTPServer

from tests.servers.base import server_folder

USER, PASSWORD = "creator", "secret"


@contextmanager
def start(root, kind="ftp"):
    sent = []

    class Handler(TLS_FTPHandler if kind == "ftps" else FTPHandler):
        authorizer = DummyAuthorizer()
        auth_failed_timeout = 0.001

        def on_connect(self):
            if kind == "ftp without sizes":
                self._current_facts = ["type"]

        def on_file_sent(self, file):
            sent.append(file)

    Handler.authorizer.add_user(USER, PASSWORD, str(root), perm="elradfmw")
    if kind == "ftp without MLSD":
        Handler.proto_cmds = {k: v for k, v in Handler.proto_cmds.items() if k[:3] != "MLS"}
    with server_folder() as folder:
        if kind == "ftps":
            authority = trustme.CA()
            authority.cert_pem.write_to_path(folder / "ca.pem")
            own = authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem
            own.write_to_path(folder / "key.pem")
            Handler.certfile, Handler.ssl_context = str(folder / "key.pem"), None
            Handler.tls_control_required = Handler.tls_data_required = True
        server, stop = FTPServer(("127.0.0.1", 0), Handler, IOLoop()), threading.Event()

        def serve():
            while not stop.is_set():
                server.ioloop.loop(0.005, blocking=False)
            server.close_all()

        (thread := threading.Thread(target=serve)).start()
        port = server.address[1]
        try:
            yield SimpleNamespace(
                port=port,
                url=f"{kind.split()[0]}://127.0.0.1:{port}/",
                sign_in=f"ftp://{USER}:{PASSWORD}@?ca_file={folder}/ca.pem",
                sent=sent,
            )
        finally:
            stop.set()
            thread.join()
