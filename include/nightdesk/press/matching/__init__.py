"""Deciding which entities of the register an article is about. docs/matching.md has the rules."""

from nightdesk.press.matching.topic import load_topic
from nightdesk.press.matching.verdict import Matcher, Verdict

__all__ = ["Matcher", "Verdict", "load_topic"]
