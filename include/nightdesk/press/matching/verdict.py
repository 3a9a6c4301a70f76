"""From the evidence to a verdict, and the reason for it in an editor's words."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Literal

from nightdesk.press.matching.evidence import Evidence
from nightdesk.press.matching.lexicon import TOPIC, Lexicon, keys_of
from nightdesk.press.matching.ranking import ZONE, Candidate, rank
from nightdesk.press.matching.topic import Signs, Topic
from nightdesk.press.matching.words import opens_sentence
from nightdesk.press.register import Entity

# As shares of the leader's score: what a second subject needs, and what makes a rival.
COMPANION = 0.6
RIVAL = 0.75
# The least that a place alone must score: once in the lead, or twice further down.
PLACE_ALONE = 1.5
# What an entity needs to be the subject of a story that speaks of them all.
STANDS_OUT = 6.0
RIVALS = 30
SUGGESTIONS = 5


@dataclass(frozen=True)
class Verdict:
    outcome: Literal["matched", "general", "rejected", "review"]
    why: str
    entities: list[str] = field(default_factory=list)
    suggestions: list[str] = field(default_factory=list)  # for a review, likeliest first


class Matcher:
    def __init__(self, entities: list[Entity], topic: Topic) -> None:
        self.lexicon = Lexicon(entities, topic)
        self.is_empty = not entities
        self._has_a_home = topic.home != Signs()

    def match(self, url: str, title: str, text: str, *, fragment: bool = False) -> Verdict:
        """A `fragment` is too short for a lack of foreign signs to mean anything."""
        return self.judge(Evidence(self.lexicon, url, title, text), fragment=fragment)

    def judge(self, evidence: Evidence, *, fragment: bool) -> Verdict:
        ranked = rank(evidence)
        if evidence.topic and (ranked or evidence.topic_is_spelt_out or len(evidence.topic) > 1):
            verdict = _on_topic(evidence, ranked)
        else:
            verdict = _by_name_alone(evidence, ranked, self.lexicon.topic)
        if verdict.outcome == "rejected":
            return verdict
        chosen = [candidate for candidate in ranked if candidate.entity.id in verdict.entities]
        if abroad := _if_abroad(evidence, chosen, ranked):
            return abroad
        # Many towns have a namesake abroad, so thin evidence needs some sign of home.
        thin = fragment or not (chosen and chosen[0].names)
        at_home = evidence.signs["home"] or _vouched_for(chosen) or not self._has_a_home
        if thin and not at_home and verdict.outcome != "review":
            return _review("Nothing in it shows which country it is set in.", ranked)
        return verdict


def _on_topic(evidence: Evidence, ranked: list[Candidate]) -> Verdict:
    topic = f"It speaks of “{evidence.topic_quote}”"
    top = ranked[0] if ranked else None
    if evidence.speaks_in_general and not (top and _leads_the_story(top)):
        if top and len(top.mentions) > 1 and top.score >= PLACE_ALONE:
            return _review(f"{topic} in general, but keeps returning to particular ones.", ranked)
        return Verdict("general", f"{topic} in general, and of no one entity in particular.")
    strangers = evidence.strangers
    if strangers and strangers.total() > len(top.names if top else []):
        name = strangers.most_common(1)[0][0]
        return _review(f"It names “{name}”, which is not in the register.", ranked)
    if top is None:
        return _review(f"{topic}, but names no entity or place from the register.", ranked)
    topic_is_firm = evidence.topic_is_spelt_out or len(evidence.topic) > 1 or evidence.has_context
    if not (top.names or top.on_own_site or (top.score >= PLACE_ALONE and topic_is_firm)):
        return _review(f"{topic}, but names no entity, and a place only in passing.", ranked)
    chosen = [top, *(other for other in ranked[1:] if _is_companion(other, top, evidence))]
    chosen_ids = {candidate.entity.id for candidate in chosen}
    in_plural = evidence.speaks_in_general and all(map(evidence.is_plural, top.names))
    for other in ranked[1:RIVALS]:
        outdone = top.has_own_evidence_against(other) and not other.has_own_evidence_against(top)
        weaker = bool(top.names) and not other.names and top.is_prominent
        is_rival = other.score > RIVAL * top.score and not (outdone or weaker)
        # "Both of Anytown's BIDs" is not the one that is called Anytown BID.
        is_meant_too = in_plural and not set(top.entity.places).isdisjoint(other.entity.places)
        if other.entity.id not in chosen_ids and (is_rival or is_meant_too):
            return _review(f"{topic}, and could be about more than one entity.", ranked)
    return _matched(chosen, f"{topic}. ")


def _leads_the_story(top: Candidate) -> bool:
    in_headline = any(mention.zone == "headline" for mention in top.mentions)
    named_first = any(mention.zone != "body" for mention in top.names)
    return in_headline or named_first or top.score >= STANDS_OUT


def _is_companion(other: Candidate, top: Candidate, evidence: Evidence) -> bool:
    """Named in its own right: at the top beside the leader, or else nearly as often."""
    theirs = set(top.mentions)
    own = [m for m in other.names if m not in theirs and len(m.term.entities) == 1]
    if not own:
        return False
    as_early = ZONE[own[0].zone] >= max((ZONE[m.zone] for m in top.names), default=1)
    beside = own[0].zone == "headline" or own[0].first in evidence.listed
    if as_early and beside and own[0].zone != "body":
        return True
    return (
        len(own) > 1 or (len(top.names) == 1 and as_early)
    ) and other.score >= COMPANION * top.score


def _by_name_alone(evidence: Evidence, ranked: list[Candidate], topic: Topic) -> Verdict:
    """Without the topic, a name such as "Love Anytown" may be only words."""
    sure, possible = [], []
    for candidate in ranked:
        names = [mention for mention in candidate.names if evidence.stands_alone(mention)]
        own = [m for m in names if len(m.term.entities) == 1]
        in_context = evidence.has_context or not topic.context
        unmistakable = len(own) > 1 or any(
            in_context and (m.end - m.first > 2 or not opens_sentence(evidence.words, m.first))
            for m in own
        )
        if unmistakable or candidate.on_own_site:
            sure.append(candidate)
        elif names:
            possible.append(candidate)
    if sure:
        return _matched(
            [sure[0], *(c for c in sure[1:] if _is_companion(c, sure[0], evidence))], ""
        )
    if possible:
        return _review(f"It has what may be a name, but nothing on {topic.name}.", possible)
    return Verdict("rejected", f"It is not about {topic.name}, and names nobody in the register.")


def _if_abroad(
    evidence: Evidence, chosen: list[Candidate], ranked: list[Candidate]
) -> Verdict | None:
    home, abroad = evidence.signs["home"], evidence.signs["abroad"]
    lead = abroad.total() - home.total() - _vouched_for(chosen)
    if lead >= 2 or (lead > 0 and not ranked):
        return Verdict("rejected", f"It is set abroad, going by {_listing(abroad)}.")
    if lead > 0 or (abroad.total() >= 2 and lead > -2):
        against = f", against {_listing(home)}" if home else ""
        return _review(f"It may be set abroad, going by {_listing(abroad)}{against}.", ranked)
    return None


def _vouched_for(chosen: list[Candidate]) -> int:
    """Points for home: an entity's own site, or a name that is more than a town and the topic."""
    names = (m for candidate in chosen for m in candidate.names if m.kind == "name")
    distinctive = any(TOPIC not in keys_of(mention.term.words) for mention in names)
    return 5 * any(candidate.on_own_site for candidate in chosen) + distinctive


def _matched(chosen: list[Candidate], opening: str) -> Verdict:
    filed = " and ".join(candidate.entity.name for candidate in chosen)
    reasons = "; ".join(candidate.explain() for candidate in chosen)
    ids = [candidate.entity.id for candidate in chosen]
    return Verdict("matched", f"Filed under {filed}. {opening}{reasons}.", ids)


def _review(doubt: str, ranked: list[Candidate]) -> Verdict:
    likeliest = "; ".join(candidate.explain() for candidate in ranked[:3])
    ids = [candidate.entity.id for candidate in ranked[:SUGGESTIONS]]
    return Verdict("review", doubt + (f" Likeliest first: {likeliest}." if ranked else ""), [], ids)


def _listing(signs: Counter[str]) -> str:
    return ", ".join(sign for sign, _ in signs.most_common(4))
