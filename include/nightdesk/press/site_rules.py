"""Site rules: site parsers that are kept in the store, so that an editor can make them."""

from dataclasses import asdict, dataclass
from datetime import datetime

import soupsieve
from sqlalchemy import Connection, select

from nightdesk.clock import now
from nightdesk.net import urls
from nightdesk.outcomes import BadInput
from nightdesk.parsing import SiteParser
from nightdesk.parsing.registry import Parsers
from nightdesk.project import Project
from nightdesk.store.database import put
from nightdesk.store.items import Item
from nightdesk.store.tables import site_rules
from nightdesk.store.values import Value

# The fields that a rule has a selector for, and an editor's word for each.
FIELDS = {"title": "headline", "date": "date", "text": "text"}
LONGEST_SELECTOR = 300
# When each domain's rule was last saved or deleted.
_CHANGED = Value("site rules changed", dict[str, datetime])


@dataclass(frozen=True)
class SiteRule:
    """An empty selector leaves that field to the generic parser."""

    domain: str
    title: str = ""
    date: str = ""
    text: str = ""
    date_order: str = ""

    @property
    def selectors(self) -> dict[str, str]:
        return {field: getattr(self, field) for field in FIELDS if getattr(self, field)}

    def parser(self) -> SiteParser:
        return SiteParser(domains=[self.domain], date_order=self.date_order, **self.selectors)


def selector_problem(selector: str) -> str:
    """Why it cannot be used. Empty if it can."""
    if len(selector) > LONGEST_SELECTOR:
        return f"A selector may have at most {LONGEST_SELECTOR} characters."
    try:
        soupsieve.compile(selector)
    except (soupsieve.SelectorSyntaxError, NotImplementedError, ValueError, KeyError) as error:
        cause = str(error).partition("\n")[0].rstrip(".")
        return f"“{selector}” is not a CSS selector such as div.story p ({cause})."
    return ""


def load(connection: Connection) -> dict[str, SiteRule]:
    rows = connection.execute(select(site_rules).order_by(site_rules.c.domain)).mappings()
    return {row.domain: SiteRule(**row) for row in rows}


def save(tx: Connection, rule: SiteRule) -> None:
    if not rule.selectors:
        raise BadInput("Choose a selector for the headline, the date or the text.")
    for selector in rule.selectors.values():
        if problem := selector_problem(selector):
            raise BadInput(problem)
    put(tx, site_rules, asdict(rule))
    _note_change(tx, rule.domain)


def delete(tx: Connection, domain: str) -> None:
    if not tx.execute(site_rules.delete().filter_by(domain=domain)).rowcount:
        raise BadInput(f"There is no rule for {domain}.")
    _note_change(tx, domain)


def parsers(project: Project) -> Parsers:
    """The modules, and after them the rules."""
    rules = project.db.query(load)
    loaded = Parsers(project.home)
    loaded.site_rules = {f"{domain} (site rule)": rule.parser() for domain, rule in rules.items()}
    return loaded


def changes(connection: Connection) -> dict[str, datetime]:
    return _CHANGED.get(connection) or {}


def is_outdated(link: Item, changed: dict[str, datetime]) -> bool:
    """Whether a rule for its page's site has changed since the link was last claimed."""
    domains = urls.domains_of(urls.host_of(link.facts.page.url))
    times = (changed[domain] for domain in domains if domain in changed)
    return any(link.claimed_at and link.claimed_at < at for at in times)


def _note_change(tx: Connection, domain: str) -> None:
    _CHANGED.set(tx, changes(tx) | {domain: now()})
