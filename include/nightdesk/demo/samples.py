"""The sample stories, as web pages and as an alert mail."""

import tomllib
from dataclasses import dataclass
from datetime import datetime
from email.message import EmailMessage
from email.utils import format_datetime, make_msgid
from html import escape
from pathlib import Path
from urllib.parse import quote

REGISTER = Path(__file__).with_name("register.csv")


@dataclass(frozen=True)
class Story:
    paper: str
    title: str
    text: str
    ends: str = "published"
    refuses: bool = False  # its site answers 403, as a bot wall does

    def url(self, port: int) -> str:
        return f"http://{_slug(self.paper)}.localhost:{port}{self.path}"

    @property
    def path(self) -> str:
        return f"/news/{_slug(self.title)}"

    def page(self, published: datetime) -> str:
        paragraphs = "".join(f"<p>{escape(line)}</p>" for line in self.text.strip().splitlines())
        return f"""<!doctype html><html lang="en"><head><meta charset="utf-8">
<title>{escape(self.title)} | {escape(self.paper)}</title>
<meta property="og:title" content="{escape(self.title)}">
<meta property="og:site_name" content="{escape(self.paper)}">
<meta property="article:published_time" content="{published.isoformat(timespec="seconds")}">
<style>body {{ max-width: 40em; margin: 3em auto; font: 18px/1.5 Georgia, serif }}</style>
</head><body><header>{escape(self.paper)}</header>
<article><h1>{escape(self.title)}</h1>{paragraphs}</article>
<footer>A made-up newspaper, for Nightdesk's demo.</footer></body></html>"""


def stories() -> list[Story]:
    entries = tomllib.loads(Path(__file__).with_name("stories.toml").read_text("utf-8"))["story"]
    for entry in entries:
        if "same_text_as" in entry:
            entry["text"] = entries[entry.pop("same_text_as")]["text"]
    return [Story(**entry) for entry in entries]


def alert(results: list[Story], port: int, to: str, sent: datetime) -> bytes:
    """A mail with the structure of a Google Alert."""
    text = [f"=== News - {len(results)} new results for [business improvement district] ==="]
    rows = []
    for story in results:
        link = (
            f"https://www.google.com/url?rct=j&sa=t&url={quote(story.url(port), safe=':/')}&ct=ga"
        )
        snippet = story.text.strip().splitlines()[0][:160]
        text.append(f"{story.title}\n{story.paper}\n{snippet}\n<{link}>")
        rows.append(
            f'<tr itemscope itemtype="http://schema.org/Article"><td>'
            f'<a itemprop="url" href="{escape(link)}">{escape(story.title)}</a>'
            f'<div itemprop="publisher">{escape(story.paper)}</div>'
            f'<div itemprop="description">{escape(snippet)}</div>'
            '<a href="https://www.google.com/alerts/feedback">Flag as irrelevant</a></td></tr>'
        )
    mail = EmailMessage()
    mail["From"] = "Google Alerts <googlealerts-noreply@google.com>"
    mail["To"], mail["Subject"] = to, "Google Alert - business improvement district"
    mail["Date"], mail["Message-ID"] = format_datetime(sent), make_msgid(domain="example.org")
    mail.set_content("\n\n".join(text))
    mail.add_alternative(f"<html><body><table>{''.join(rows)}</table></body></html>", "html")
    return bytes(mail)


def _slug(words: str) -> str:
    return "-".join("".join(c for c in words.lower() if c.isalnum() or c == " ").split())
