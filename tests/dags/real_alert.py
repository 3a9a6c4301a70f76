"""An alert of ten links, their pages, and the posts that they should become.

Real ones, if NIGHTDESK_TEST_DATA (by default ../shared/data) has them; otherwise our own.
"""

import email
import gzip
import os
import re
from dataclasses import dataclass
from email import policy
from pathlib import Path

from nightdesk.clock import now
from nightdesk.demo import samples
from tests.newsroom import ROOT, SECRET, story

DATA = Path(os.environ.get("NIGHTDESK_TEST_DATA", ROOT.parent / "shared" / "data"))
# Page, words of its headline, and the entity that it is about, if the register has it.
REAL = [
    ("uk-BBC_2024_08_01", "What is the OBR", "Office for Budget Responsibility"),
    ("uk-BBC_2026_04_25", "What is Nato", "Nato"),
    ("uk-iNews_2025_01_28", "Two arrested", "Just Stop Oil"),
    ("uk-EveningStandard_2024_05_02", "clear message of intent", "Chelsea"),
    ("uk-DailyStar_2024_04_23", "Disney World holidays", "Walt Disney World"),
    ("us-Reuters_2023_05_16", "bird strike", "flydubai"),
    ("us-TheNation_2023_05_15", "Union Democracy", "Teamsters"),
    ("uk-TheGuardian_2024_02_24", "", None),
    ("uk-TheTelegraph_2023_08_30", "", None),
    ("uk-BBC_2024_08_01", "", None),  # the first page again, at another address
]


@dataclass
class Case:
    mail: bytes
    register: str
    posts: dict  # entity: words of the headline


def build(web):
    if (DATA / "alerts").is_dir():
        raw = (DATA / "alerts" / "google-2025-10-06.eml").read_bytes()
        files = (DATA / "pages" / f"fundus-{name}.html.gz" for name, _, _ in REAL)
        pages = [gzip.decompress(file.read_bytes()) for file in files]
        posts = {entity: words for _, words, entity in REAL if entity}
    else:
        names = [f"{town} Trust" for town in ("Ash", "Birch", "Cedar", "Elm", "Fir", "Oak", "Yew")]
        stories = [story(n, about=f"The {name}") for n, name in enumerate([*names, "club", "inn"])]
        raw = samples.alert([*stories, story(99)], 80, SECRET, now())
        pages = [each.page(now()) for each in (*stories, stories[0])]
        posts = {name: each.title for name, each in zip(names, stories, strict=False)}
    urls = [web.serve(f"/page/{n}", page, site=f"paper-{n}") for n, page in enumerate(pages)]
    return Case(_pointed_at(raw, urls), "\n".join(["name", *posts]), posts)


def _pointed_at(raw, urls):
    """The mail as a server that checks DKIM would deliver it, with no link to the outside."""
    message, ours = email.message_from_bytes(raw, policy=policy.default), {}

    def local(found):
        return ours.setdefault(found[0], urls[min(len(ours), len(urls) - 1)])

    for kind in ("plain", "html"):
        part = message.get_body([kind])
        text = re.sub(r"(?<=url=)https?://[^&\\]+", local, part.get_content())
        part.set_content(text, kind)
    assert len(ours) == len(urls)
    return b"Authentication-Results: mx.ours.test; dkim=pass header.d=google.com\n" + bytes(message)
