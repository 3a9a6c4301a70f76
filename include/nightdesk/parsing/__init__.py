"""All that a module in include/parsers/ needs. It offers one of the Parsers as its `parser`."""

from nightdesk.parsing.alerts import Alert, AlertParser, Link, Mail
from nightdesk.parsing.columns import Column
from nightdesk.parsing.crosswords import Clue, Crossword, Square
from nightdesk.parsing.files import Artwork, File, FileParser, Picture
from nightdesk.parsing.pages import Article, Page, PageParser
from nightdesk.parsing.sites import SiteParser
from nightdesk.parsing.sudoku import Sudoku

__all__ = [
    "Alert",
    "AlertParser",
    "Article",
    "Artwork",
    "Clue",
    "Column",
    "Crossword",
    "File",
    "FileParser",
    "Link",
    "Mail",
    "Page",
    "PageParser",
    "Picture",
    "SiteParser",
    "Square",
    "Sudoku",
]
