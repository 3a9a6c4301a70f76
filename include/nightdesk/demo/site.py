"""The demo's web server: the sample newspapers, the posts made from them, and a way to sign in."""

import mimetypes
import os
import secrets
import threading
from collections.abc import Callable
from html import escape
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from string import Template

from nightdesk.clock import now
from nightdesk.demo import samples

FRONT_PAGE = Template("""<!doctype html><html lang="en"><meta charset="utf-8">
<meta name="viewport" content="width=device-width"><meta name="color-scheme" content="light dark">
<title>Nightdesk demo</title><style>
body { max-width: 42em; margin: 2em auto; padding: 0 1em; font: 17px/1.5 system-ui, sans-serif }
article { border-top: 1px solid #8884; padding: .5em 0 } h2 { margin: 0; line-height: 1.25 }
img { max-width: 100%; height: auto } figure { margin: .7em 0 }
blockquote { margin: 0 } .filed { margin-bottom: .2em; opacity: .7; font-size: .85em }
</style><h1>The night's posts</h1>
<p>What Nightdesk made of one alert mail and a few files.
 <a href="$airflow">See the run in Airflow.</a></p>
$posts</html>""")


class Site(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.port = self.server_address[1]
        self.stories = {story.path: story for story in samples.stories()}
        self.sign_in_path = f"/sign-in/{secrets.token_urlsafe(16)}"
        self.airflow_page = ""
        self.public = Path(os.devnull)
        self.token: Callable[[], str] = str
        self.posts: Callable[[], list[tuple[str, str, str]]] = list

    def __enter__(self) -> "Site":
        threading.Thread(target=self.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    def front_page(self) -> str:
        posts = (
            f'<article><p class="filed">{escape(filed)}</p><h2>{escape(title)}</h2>{html}</article>'
            for filed, title, html in self.posts()
        )
        return FRONT_PAGE.substitute(airflow=escape(self.airflow_page), posts="".join(posts))


class _Handler(BaseHTTPRequestHandler):
    server: Site

    def do_GET(self) -> None:
        story = self.server.stories.get(self.path)
        if self.path == "/":
            self._answer(200, self.server.front_page())
        elif self.path == self.server.sign_in_path:
            # A cookie belongs to a host, whatever the port, so this one signs in to Airflow.
            cookie = f"_token={self.server.token()}; Path=/; HttpOnly; SameSite=Lax"
            self._answer(303, "", {"Set-Cookie": cookie, "Location": self.server.airflow_page})
        elif self.path.startswith("/files/") and ".." not in self.path and "//" not in self.path:
            self._send_file(self.server.public / self.path.removeprefix("/files/"))
        elif story is None:
            self._answer(404, "Not found")
        elif story.refuses and "Nightdesk" in self.headers.get("User-Agent", ""):
            self._answer(403, "No robots")
        else:
            self._answer(200, story.page(now()))

    def _send_file(self, path: Path) -> None:
        kind = mimetypes.guess_type(path)[0] or "application/octet-stream"
        if path.is_file():
            self._answer(200, path.read_bytes(), {"Content-Type": kind})
        else:
            self._answer(404, "Not found")

    def _answer(
        self, status: int, body: str | bytes, headers: dict[str, str] | None = None
    ) -> None:
        self.send_response(status)
        for name, value in {"Content-Type": "text/html; charset=utf-8", **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body.encode() if isinstance(body, str) else body)

    def log_message(self, *_: object) -> None:
        pass
