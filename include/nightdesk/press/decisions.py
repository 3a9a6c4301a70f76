"""What an editor can decide about a link or a mail.

A decision changes only the store. A link with no post becomes due, and the targets follow a post.
"""

import datetime as dt
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

from sqlalchemy import Connection

from nightdesk.clock import require_likely_year, today
from nightdesk.net import urls
from nightdesk.outcomes import BadInput, State
from nightdesk.pipeline import decisions
from nightdesk.press import articles, coverage, publish, register
from nightdesk.press.articles import Clipping
from nightdesk.press.matching.words import Wording
from nightdesk.press.register import Entity
from nightdesk.project import Project
from nightdesk.publish import drafts
from nightdesk.store import corrections, domains, items, posts, tables
from nightdesk.store.corrections import Corrections
from nightdesk.store.items import Item, table
from nightdesk.text import counted, listed, one_line, whole_line

LONGEST_HEADLINE, LONGEST_EXCERPT, LONGEST_REASON = 500, 1000, 200


def may_file(link: Item) -> bool:
    return link.state != State.DUPLICATE and not urls.is_control(link.name)


def file_under(
    project: Project,
    tx: Connection,
    link: Item,
    entities: list[Entity],
    title: str = "",
    date: str = "",
    excerpt: str = "",
) -> str:
    """Publish it under these entities, or as general news under none. An empty field is kept."""
    if not may_file(link):
        raise BadInput(f"{link} cannot be filed. {link.status_line}")
    before = articles.find(tx, link.id) or articles.from_alert(link)
    post = posts.of_item(tx, link.id)
    names = " and ".join(entity.name for entity in entities) or "general news"
    corrected, changes = _corrected(project, tx, link, before, title, date, excerpt)
    note = " ".join([f"Filed under {names}.", *changes])
    corrections.save(tx, replace(corrected, is_filed=True))
    clipping = articles.save(tx, before)
    # One that is newly chosen is a subject. A mention that was posted already stays a mention.
    promoted = set(entities) - set(register.filed_under(tx, link.id))
    named = set(register.mentioned_in(tx, link.id)) - promoted
    register.set_mentions(tx, link.id, (entity.id for entity in named))
    moved = publish.refile(project, tx, link, [entity.id for entity in entities], may_open=True)
    note = " ".join([note, *moved])
    if post:
        publish.rewrite(tx, post, clipping, corrected.excerpt or post.excerpt)
        if post.withdrawn:
            drafts.restore(project, tx, posts.get(tx, post.id))  # it may be in another forum now
        coverage.record(tx, project.settings.site.timezone, link.id)
        items.settle(tx, project.actor, link.id, State.PUBLISHED, note, "publish")
    else:
        coverage.forget(tx, link.id)  # the publish stage counts it, if it gets a post or joins one
        items.reopen(tx, project.actor, link, "publish", note)
    return note


def _corrected(
    project: Project,
    tx: Connection,
    link: Item,
    before: Clipping,
    title: str,
    date: str,
    excerpt: str,
) -> tuple[Corrections, list[str]]:
    """All the link's corrections, and a sentence for each that is new.

    The form sends every field back, so only one that has changed is held to its limit.
    """
    if not (title := one_line(title) or before.title):
        raise BadInput(f"{link} has no headline. Give it one.")
    corrected, said = corrections.of_item(tx, link.id), []
    if title != before.title:
        corrected = replace(corrected, title=whole_line(title, LONGEST_HEADLINE, "A headline"))
        said.append(f"The headline is now “{title}”.")
    if date not in ("", before.date[:10]):
        _require_likely(project, date)
        corrected = replace(corrected, date=date)
        said.append(f"The date is now {date}.")
    if one_line(excerpt) not in ("", one_line(present_excerpt(tx, link, before))):
        excerpt = whole_line(excerpt, LONGEST_EXCERPT, "An excerpt")
        corrected = replace(corrected, excerpt=excerpt)
        said.append(f"The excerpt is now “{excerpt}”.")
    return corrected, said


def count_as_mention(
    project: Project,
    tx: Connection,
    link: Item,
    entities: list[Entity],
    title: str = "",
    date: str = "",
    excerpt: str = "",
) -> str:
    """It names these only in passing. An empty field is kept."""
    if not (may_file(link) and (clipping := articles.find(tx, link.id))):
        raise BadInput(f"{link} cannot be counted. {link.status_line}")
    if posts.of_item(tx, link.id):
        raise BadInput(f"{link} has a post. Re-file it or withdraw it.")
    register.set_mentions(tx, link.id, (entity.id for entity in entities))
    register.file_under(tx, link.id, posted := [e.id for e in entities if e.post_mentions])
    note = f"Counted as a mention of {' and '.join(entity.name for entity in entities)}."
    corrected, changes = _corrected(project, tx, link, clipping, title, date, excerpt)
    if changes:
        corrections.save(tx, corrected)
        articles.save(tx, clipping)
        note = " ".join([note, *changes])
    if posted:
        coverage.forget(tx, link.id)  # the publish stage counts it, if it gets a post or joins one
        items.reopen(tx, project.actor, link, "publish", note)
    else:
        coverage.record(tx, project.settings.site.timezone, link.id)
        items.settle(tx, project.actor, link.id, State.MENTIONED, note, "match")
    return note


def read_mention_again(tx: Connection, actor: str, link: Item) -> None:
    """From its stored page. It counts again once it has been matched."""
    coverage.forget(tx, link.id)
    items.reopen(tx, actor, link, "parse", "Its site is read by a new rule.")


def exclude(project: Project, tx: Connection, link: Item, entity: Entity, words: str) -> str:
    """Take a wrong match off this link, and keep the entity from any article with these words."""
    clipping = articles.find(tx, link.id) or articles.from_alert(link)
    words = whole_line(words, register.LONGEST_NAME, "A phrase")
    if not Wording(f"{clipping.title}\n{clipping.text}").has(words):
        raise BadInput("Type a word or phrase that is in this article, but not in a true match.")
    if any(Wording(name).has(words) for name in (entity.name, *entity.aliases)):
        raise BadInput(f"“{words}” is in a name of {entity.name}, so it would match nothing.")
    excludes = tuple(dict.fromkeys([*entity.excludes, words]))
    register.save(tx, [replace(entity, excludes=excludes)])
    rule = f"An article with “{words}” no longer counts for {entity.name}."
    items.note(tx, project.actor, link.id, link.stage, link.state, rule)
    if link.state == State.HELD:
        items.reopen(tx, project.actor, link, link.stage, "The rules have changed.")
        return f"{rule} It will be matched again."
    if link.state in (State.PUBLISHED, State.MENTIONED):
        return f"{rule} {_take_off(project, tx, link, entity)}"
    return rule


def _take_off(project: Project, tx: Connection, link: Item, entity: Entity) -> str:
    """The link stays for any others that it counts for."""
    was_filed = register.filed_under(tx, link.id)
    filed = [each.id for each in was_filed if each.id != entity.id]
    named = [each.id for each in register.mentioned_in(tx, link.id) if each.id != entity.id]
    register.set_mentions(tx, link.id, named)
    is_posted = link.state == State.PUBLISHED and (filed or not was_filed)
    if not (is_posted or named):
        return reject(tx, project.actor, link)
    said = [f"Taken off {entity.name}."]
    if is_posted:
        said += publish.refile(project, tx, link, filed)
    elif (post := posts.of_item(tx, link.id)) and not post.withdrawn:
        register.file_under(tx, link.id, [])
        posts.change(tx, post, withdrawn=True)
        said.append("Its post is withdrawn, and its other mentions still count.")
    coverage.record(tx, project.settings.site.timezone, link.id)
    state, stage = (State.PUBLISHED, "publish") if is_posted else (State.MENTIONED, "match")
    items.settle(tx, project.actor, link.id, state, note := " ".join(said), stage)
    return note


def present_excerpt(connection: Connection, link: Item, clipping: Clipping) -> str:
    """That of its post, or the one that its post would have."""
    if post := posts.of_item(connection, link.id):
        return post.excerpt
    return publish.excerpt_of(connection, clipping, link.facts.description)


def reject(tx: Connection, actor: str, item: Item, reason: str = "Rejected by hand.") -> str:
    """One that has a post is withdrawn."""
    post = posts.of_item(tx, item.id)
    coverage.forget(tx, item.id)
    if post is None:
        decisions.reject(tx, actor, item, reason)
        _leave_story(tx, actor, item)
        return "Rejected."
    posts.change(tx, post, withdrawn=True)
    items.settle(tx, actor, item.id, State.REJECTED, "Withdrawn by hand.", "publish")
    return "Withdrawn."


def overrule(tx: Connection, actor: str, link: Item) -> None:
    """Send it through again, past whatever rejected it or took it for a duplicate."""
    if link.state not in (State.REJECTED, State.DUPLICATE) or posts.of_item(tx, link.id):
        raise BadInput(f"There is nothing to overrule for {link}. {link.status_line}")
    if urls.is_control(link.name):
        raise BadInput("An unsubscribe, flag or share link is never requested.")
    facts = replace(link.facts, overruled=[*link.facts.overruled, State(link.state)])
    stage = "publish" if _leave_story(tx, actor, link) else "fetch"
    note = "It is no duplicate." if link.state == State.DUPLICATE else "It is wanted after all."
    items.reopen(tx, actor, link, stage, f"Overruled. {note}", facts=facts)


def trust(tx: Connection, actor: str, mail: Item) -> None:
    if mail.kind != "mail" or not mail.original:
        raise BadInput(f"{mail} is not a stored mail.")
    facts = replace(mail.facts, trusted=True)
    items.reopen(tx, actor, mail, "read", "Marked as genuine by hand.", facts=facts)


class Blocked(NamedTuple):
    domains: list[str]
    rejected: list[int]
    spared: list[int]  # links that are still held, failed or waiting

    def __str__(self) -> str:
        said = (
            f"Blocked {listed(self.domains)}, and rejected {counted(len(self.rejected), 'link')}."
        )
        if self.spared:
            said += (
                f" Not rejected, since they are overruled or in a run: {name_links(self.spared)}."
            )
        return said


def name_links(ids: Sequence[int]) -> str:
    return listed([f"link {each}" for each in ids])


def block(
    tx: Connection, actor: str, reasons: dict[str, str], chosen: Collection[int] = ()
) -> Blocked:
    """Block domains, and reject their links that are stuck or waiting.

    One that a person has overruled stays, unless it is among the `chosen`.
    """
    reasons = {domain_to_block(typed): reason for typed, reason in reasons.items()}
    known = domains.Blocklist(tx).rules
    for suffix, reason in reasons.items():
        typed = whole_line(reason, LONGEST_REASON, "A reason")
        domains.block(tx, suffix, typed or known.get(suffix, ""))
    blocklist, done = domains.Blocklist(tx), Blocked(list(reasons), [], [])
    unsettled = table.c.kind == "link", table.c.state.in_([*decisions.STUCK, State.WAITING])
    for link in items.where(tx, *unsettled):
        host = link.label if link.id in chosen else urls.host_of(link.name)
        if reasons.keys().isdisjoint(urls.domains_of(host)):
            continue
        is_wanted = State.REJECTED in link.facts.overruled and link.id not in chosen
        if is_wanted or not decisions.is_idle(link) or posts.of_item(tx, link.id):
            done.spared.append(link.id)
        else:
            reject(tx, actor, link, blocklist.objection(host) or "")
            done.rejected.append(link.id)
    return done


def unblock(tx: Connection, typed: str) -> str:
    if not domains.unblock(tx, suffix := domain_of(typed)):
        raise BadInput(f"There is no rule for {suffix}.")
    return f"Unblocked {suffix}. Links that it dropped stay rejected."


def domain_to_block(typed: str) -> str:
    """A stray word must not block every site that ends in it."""
    suffix = domain_of(typed)
    if typed.strip().isalnum() and not urls.is_public_suffix(suffix):
        raise BadInput(
            f'"{typed}" is not a domain. Write one like example.com, '
            f"or *.{suffix} for every site that ends so."
        )
    return suffix


def domain_of(typed: str) -> str:
    if suffix := urls.as_domain(typed):
        return suffix
    raise BadInput(f'"{typed}" is not a domain.')


def _leave_story(tx: Connection, actor: str, link: Item) -> bool:
    """Take it off the list of outlets in the post that it was a copy of, if it was one."""
    post = posts.showing(tx, link.id)
    if post and post.item_id != link.id:
        coverage.forget(tx, link.id)
        tx.execute(tables.copies.delete().filter_by(item_id=link.id))
        posts.change(tx, post, html=publish.with_outlets(tx, post))
        first, note = items.get(tx, post.item_id), f"Link {link.id} is no longer a copy of it."
        items.note(tx, actor, first.id, first.stage, first.state, note)
        return True
    return False


def _require_likely(project: Project, typed: str) -> None:
    """It may be tomorrow already where the article was published."""
    require_likely_year(day := dt.date.fromisoformat(typed))
    if day > today(project.settings.site.timezone) + dt.timedelta(days=1):
        raise BadInput(f"A clipping cannot be dated {typed}, which is in the future.")
