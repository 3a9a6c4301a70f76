"""Site rules: choosing a site's selectors by what they read, and reading a link again."""

from typing import Annotated, Literal

from fastapi import APIRouter, Form, Response
from pydantic import BaseModel

from nightdesk.net import urls
from nightdesk.outcomes import BadInput, State
from nightdesk.parsing.registry import Parsers
from nightdesk.pipeline import decisions
from nightdesk.press import rereading, site_rules, site_trial
from nightdesk.press.decisions import domain_of, read_mention_again
from nightdesk.press.site_rules import FIELDS, SiteRule
from nightdesk.store import items, posts
from nightdesk.store.items import Item
from nightdesk.text import one_line
from nightdesk.web.desk import staleness, states
from nightdesk.web.desk.actions import Stamp, Text
from nightdesk.web.desk.host import FOR_LINKS, FOR_POSTS
from nightdesk.web.desk.visit import PAGE, Desk, DeskVisit, Number, Words, found, total
from nightdesk.web.pages import fingerprint

router = APIRouter()


class Choice(BaseModel):
    """For each field, a selector that is typed takes the place of the one that is ticked."""

    title: Text = ""
    date: Text = ""
    text: Text = ""
    typed_title: Text = ""
    typed_date: Text = ""
    typed_text: Text = ""
    date_order: Literal["", "day first", "month first"] = ""
    item: Stamp | None = None  # the link that the editor came from

    def rule(self, domain: str) -> SiteRule:
        chosen = {
            field: one_line(getattr(self, f"typed_{field}")) or one_line(getattr(self, field))
            for field in FIELDS
        }
        return SiteRule(domain, date_order=self.date_order, **chosen)


class ReadAgain(BaseModel):
    item: Stamp
    back: Text = "items"
    even_if_worse: bool = False


@router.get("/sites")
def listing(visit: Desk, q: Words = "", skip: Number = 0) -> Response:
    every = visit.project.db.query(site_rules.load).values()
    wanted = urls.as_domain(q) or q.strip()
    matching = [rule for rule in every if wanted in rule.domain]
    rules, count = matching[skip:], total(len(matching), len(every), "rule")
    parsers = Parsers(visit.project.home)
    rows = [(rule, parsers.module_for(rule.domain)) for rule in rules[:PAGE]]
    further = skip + PAGE if len(rules) > PAGE else 0
    return visit.page("sites.html", rows=rows, fields=FIELDS, q=q, further=further, total=count)


@router.get("/site")
def site_form(visit: Desk, domain: Words = "", link: Number = 0) -> Response:
    """With no domain, that of the rule which covers the link, or else its site."""
    first = _link(visit, link)
    rules = visit.project.db.query(site_rules.load)
    if not domain:
        url = found(first).facts.page.url
        covering = (each for each in urls.domains_of(urls.host_of(url)) if each in rules)
        domain = next(covering, urls.site_of(url))
    domain = domain_of(domain)
    saved = rules.get(domain)
    return _form(visit, saved or SiteRule(domain), first, fingerprint(saved))


@router.post("/site/try")
def try_rule(
    visit: Desk, form: Annotated[Choice, Form()], domain: Words, seen: Words, link: Number = 0
) -> Response:
    return _form(visit, form.rule(domain_of(domain)), _link(visit, link), seen, form.item)


@router.post("/site")
def save(
    visit: Desk, form: Annotated[Choice, Form()], domain: Words, seen: Words, link: Number = 0
) -> Response:
    project, rule, first = visit.project, form.rule(domain_of(domain)), _link(visit, link)
    site_trial.require_useful(rule, site_trial.samples(project, rule.domain, first))
    with project.db.write() as tx:
        staleness.require_as_seen(site_rules.load(tx).get(rule.domain), seen)
        site_rules.save(tx, rule)
    news = f"Saved the rule for {rule.domain}."
    if module := Parsers(project.home).module_for(rule.domain):
        news += f" It is not used, since the parser module {module} is for the same domain."
    else:
        news += " The site's held links go on by themselves."
        news += f" {_follow_rule(visit, form.item)}" if form.item else ""
    return visit.done(news.strip(), f"items/{first.id}" if first else "sites", needs=FOR_LINKS)


@router.post("/site/delete")
def delete(visit: Desk, domain: Words, seen: Words) -> Response:
    domain = domain_of(domain)
    with visit.project.db.write() as tx:
        staleness.require_as_seen(site_rules.load(tx).get(domain), seen)
        site_rules.delete(tx, domain)
        effect = "The site's pages are then read automatically. This cannot be undone."
        visit.confirm(f"Delete the rule for {domain}?", "Delete", effect)
    return visit.done(f"Deleted the rule for {domain}. Its posts stay as they are.", "sites")


@router.post("/read-again")
def read_again(visit: Desk, form: Annotated[ReadAgain, Form()]) -> Response:
    return visit.done(_read_again(visit, form.item, form.even_if_worse), form.back, needs=FOR_POSTS)


def _read_again(visit: DeskVisit, stamp: str, even_if_worse: bool = False) -> str:
    link = visit.project.db.query(staleness.unchanged_item, stamp)
    rereader = rereading.Rereader(visit.project)
    reading = rereader.read(link, even_if_worse=even_if_worse)
    with visit.project.db.write() as tx:
        staleness.unchanged_item(tx, stamp)
        return f"Link {link.id}: {rereader.save(tx, *reading)}"


def _follow_rule(visit: DeskVisit, stamp: str) -> str:
    """Put the link that the editor came from through a new rule, unless it goes on by itself."""
    state = stamp.split()[1]
    try:
        if state == State.PUBLISHED:
            return _read_again(visit, stamp)
        with visit.project.db.write() as tx:
            is_settled = state in (State.REJECTED, State.MENTIONED)
            link = staleness.unchanged_item(tx, stamp) if is_settled else None
            if link and not posts.of_item(tx, link.id):
                again = read_mention_again if state == State.MENTIONED else decisions.retry
                again(tx, visit.project.actor, link)
                return f"Link {link.id} goes through again."
    except BadInput as problem:
        return str(problem)
    return ""


def _link(visit: DeskVisit, number: int) -> Item | None:
    return found(next(iter(items.get_many(visit.project.db, [number])), None)) if number else None


def _form(
    visit: DeskVisit, rule: SiteRule, first: Item | None, seen: str, stamp: str | None = None
) -> Response:
    samples = site_trial.samples(visit.project, rule.domain, first)
    ids = [sample.link.id for sample in samples]
    first = first if first and first.id in ids else None
    parsers = Parsers(visit.project.home)
    with visit.read() as connection:
        rules, stamps = site_rules.load(connection), staleness.stamps(connection, ids)
        shown_states = states.of(connection, ids)
        has_post = bool(first and posts.of_item(connection, first.id))
    host = urls.as_domain(first.facts.page.url) if first else rule.domain
    closer = [each for each in urls.domains_of(host) if len(each) > len(rule.domain)]
    problems = site_trial.problems(rule, samples)
    return visit.page(
        "site.html",
        rule=rule,
        is_saved=rule.domain in rules,
        seen=seen,
        first=first,
        stamp=stamp or (stamps[first.id] if first else ""),
        is_withdrawn=has_post and first and first.state in (State.REJECTED, State.MENTIONED),
        links=[sample.link for sample in samples],
        stamps=stamps,
        shown_states=shown_states,
        fields=FIELDS,
        options=site_trial.options(rule, samples, parsers, problems),
        problems=problems,
        modules={each: parsers.module_for(each) for each in (*closer, rule.domain)},
        subdomain=host if closer else "",
    )
