"""The pages that a digest links to. They stand apart, so Airflow need not face the internet."""

import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from html import escape
from string import Template

import uvicorn
from fastapi import FastAPI
from fastapi.responses import HTMLResponse
from fastapi.staticfiles import StaticFiles

from nightdesk import durable
from nightdesk.digest import readers
from nightdesk.digest.signing import Signer
from nightdesk.outcomes import BadInput
from nightdesk.project import Project

PAGE = Template("""<!doctype html><html lang="en"><meta charset="utf-8">
<meta name="viewport" content="width=device-width"><meta name="color-scheme" content="light dark">
<meta name="referrer" content="no-referrer"><title>$title</title><style>
body { max-width: 30em; margin: 15vh auto; padding: 0 1em; font: 17px/1.5 system-ui, sans-serif }
h1 { font-family: Georgia, serif } button { font: inherit; padding: .5em 1.2em }
</style><h1>$title</h1>$body</html>""")


def make_app(project: Project) -> FastAPI:
    app, signer = FastAPI(openapi_url=None), Signer(project.db)

    def page(token: str, body: str) -> HTMLResponse:
        is_genuine = signer.unsubscriber(token) is not None
        body = (
            body
            if is_genuine
            else "<p>This link is not complete. Try the one in your latest mail.</p>"
        )
        html = PAGE.substitute(title=escape(project.settings.digest.title), body=body)
        return HTMLResponse(html, 200 if is_genuine else 404)

    @app.get("/unsubscribe/{token}")
    def ask(token: str) -> HTMLResponse:
        """Only asks, since mail scanners follow every link."""
        return page(
            token,
            '<form method="post"><p>Stop getting this mail?</p><button>Unsubscribe</button></form>',
        )

    @app.post("/unsubscribe/{token}")
    def unsubscribe(token: str) -> HTMLResponse:
        if reader_id := signer.unsubscriber(token):
            with project.db.write() as tx:
                readers.change(tx, reader_id, unsubscribed=True)
        return page(token, "<p>You are unsubscribed, and will get no more of these mails.</p>")

    if "://" not in (public := project.settings.storage.public):
        durable.make_folder(project.home / public, 0o755)
        app.mount("/files", StaticFiles(directory=project.home / public))
    return app


@contextmanager
def serving(project: Project) -> Iterator[str]:
    """On loopback, in a thread. Yields its address."""
    port = project.settings.digest.port
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError:
        raise BadInput(
            f"Port {port} is in use. Stop what uses it, or change digest.port."
        ) from None
    server = uvicorn.Server(
        uvicorn.Config(make_app(project), log_level="warning", timeout_graceful_shutdown=2)
    )
    thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
    thread.start()
    try:
        yield f"http://127.0.0.1:{port}"
    finally:
        server.should_exit = True
        thread.join()
