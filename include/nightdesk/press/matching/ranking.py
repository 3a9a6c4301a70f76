"""Weighing the evidence for each entity."""

import math
from collections import Counter
from dataclasses import dataclass, field

from nightdesk.press.matching.evidence import Evidence, Mention
from nightdesk.press.matching.lexicon import TOPIC, keys_of
from nightdesk.press.matching.words import split
from nightdesk.press.register import Entity

POINTS = {"name": 3.0, "tie": 2.5, "place": 1.0}
ZONE = {"headline": 2.0, "lead": 1.5, "body": 1.0}
IN_A_LIST = 0.4
OWN_SITE = 3.0
TWO_PLACES = 2.0
# A place with more entities than this, such as a capital city, says nothing of which is meant.
MAX_SHARERS = 25


@dataclass
class Candidate:
    entity: Entity
    mentions: list[Mention] = field(default_factory=list)
    on_own_site: bool = False
    # Words of its name, such as "tourism", that set it apart from its neighbours.
    traits: list[str] = field(default_factory=list)
    score: float = 0

    @property
    def names(self) -> list[Mention]:
        """Mentions of the entity itself, and not only of where it is."""
        return [mention for mention in self.mentions if mention.kind != "place"]

    @property
    def is_prominent(self) -> bool:
        return any(mention.zone != "body" for mention in self.mentions)

    def has_own_evidence_against(self, other: "Candidate") -> bool:
        return self.on_own_site or not set(self.mentions) <= set(other.mentions)

    def explain(self) -> str:
        parts = []
        for kind, verb in (("name", "named as"), ("tie", "pointed to by"), ("place", "based in")):
            quotes = Counter(mention.quote for mention in self.mentions if mention.kind == kind)
            said = [f"“{q}”" + (f" ({n} times)" if n > 1 else "") for q, n in quotes.most_common(2)]
            parts += [f"{verb} {' and '.join(said)}"] if said else []
        parts += ["mentioned in the headline"] * any(m.zone == "headline" for m in self.mentions)
        parts += ["the owner of this website"] * self.on_own_site
        parts += [f"set apart from its neighbours by “{trait}”" for trait in self.traits[:1]]
        return f"{self.entity.name} is {', '.join(parts)}"


def rank(evidence: Evidence) -> list[Candidate]:
    candidates: dict[str, Candidate] = {}
    for mention in evidence.mentions:
        for entity in mention.term.entities if len(mention.term.entities) <= MAX_SHARERS else []:
            candidates.setdefault(entity.id, Candidate(entity)).mentions.append(mention)
    for entity in evidence.own_site:
        candidates.setdefault(entity.id, Candidate(entity)).on_own_site = True
    for candidate in candidates.values():
        if not _is_placed(candidate, evidence):
            candidate.mentions = [m for m in candidate.mentions if not _is_generic(m, candidate)]
        candidate.score = _score(candidate, evidence)
    ranked = sorted((c for c in candidates.values() if c.score), key=_best_first)
    _tell_neighbours_apart(ranked, evidence)
    return sorted(ranked, key=_best_first)


def _best_first(candidate: Candidate) -> tuple[float, str]:
    return -candidate.score, candidate.entity.id


def _score(candidate: Candidate, evidence: Evidence) -> float:
    totals = dict.fromkeys(POINTS, 0.0)
    for mention in candidate.mentions:
        weight = ZONE[mention.zone] * (IN_A_LIST if mention.first in evidence.listed else 1)
        shared = 0.5 if len(mention.term.entities) > 1 else 1
        totals[mention.kind] += POINTS[mention.kind] * weight * shared
    # A long article repeats its town without end, so each repeat adds less.
    places = min(totals["place"], 2 * math.sqrt(totals["place"]))
    # A district together with its city is far surer than either.
    located = len({id(m.term) for m in candidate.mentions if m.kind != "name"}) > 1
    return (
        totals["name"]
        + totals["tie"]
        + places
        + TWO_PLACES * located
        + OWN_SITE * candidate.on_own_site
    )


def _is_generic(mention: Mention, candidate: Candidate) -> bool:
    """A name such as "Waterfront BID", which any town might have."""
    words = mention.term.words
    places = {key for place in candidate.entity.places for key in keys_of(split(place))}
    ordinary = all(word.key == TOPIC or word.raw.istitle() for word in words)
    return bool(places) and ordinary and TOPIC in keys_of(words) and not keys_of(words) & places


def _is_placed(candidate: Candidate, evidence: Evidence) -> bool:
    said = {word.key for word in evidence.words if word.is_capital}
    return candidate.on_own_site or any(
        {word.key for word in split(place) if word.is_capital} <= said
        or "".join(place.lower().split()) in evidence.host
        for place in candidate.entity.places
    )


def _tell_neighbours_apart(ranked: list[Candidate], evidence: Evidence) -> None:
    """Where the leaders have only their town in their favour, look for words of their names."""
    tied = [c for c in ranked if not ranked[0].has_own_evidence_against(c)]
    if len(tied) < 2:
        return
    counts = Counter(word.key for word in evidence.words)
    names = [
        {w.key: w.raw.lower() for n in (c.entity.name, *c.entity.aliases) for w in split(n)}
        for c in tied
    ]
    owners = Counter(key for name in names for key in name)
    owners.update(w.key for c in tied for place in c.entity.places for w in split(place))
    for candidate, name in zip(tied, names, strict=True):
        own = [key for key in name if owners[key] == 1 and len(key) > 4 and counts[key]]
        candidate.traits = [name[key] for key in sorted(own, key=lambda key: -counts[key])]
        candidate.score += max((counts[key] for key in own), default=0)
