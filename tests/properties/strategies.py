"""Inputs that several properties share."""

import re

from hypothesis import strategies as st

from nightdesk.parsing.registry import Parsers

REGISTRY = Parsers(None)
PARSERS = REGISTRY.loaded

WORD = st.text("abcdeéñ", min_size=2, max_size=8)
WORDS = st.lists(WORD, min_size=1, max_size=6).map(" ".join)
# With what means something in markup, a table or an address.
AWKWARD = st.lists(
    st.text("abé<>&\"'%{}\\;,", max_size=6).map("x{}".format), min_size=1, max_size=4
).map(" ".join)


def soup(*pieces, most=20):
    """Text made of a format's own pieces, which gets further into a parser than noise does."""
    return st.lists(st.sampled_from(pieces) | st.text(max_size=2), max_size=most).map("".join)


@st.composite
def damaged(draw, data):
    """With up to three of its words, numbers or other bytes lost, doubled or replaced."""
    tokens = re.findall(rb"\w+|.", data, re.DOTALL)
    others = st.sampled_from([b"", b"0", b"-1", b"9" * 12, b"null", b"[]", b"{}", b"\xff", b"\n"])
    for place in draw(st.lists(st.integers(0, len(tokens) - 1), min_size=1, max_size=3)):
        tokens[place] = draw(others | st.sampled_from(tokens) | st.binary(min_size=1, max_size=1))
    return b"".join(tokens)
