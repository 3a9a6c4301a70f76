"""All that a module in include/parsers/ needs. It offers one of these as its `parser`."""

from nightdesk.parsing.alerts import Alert, AlertParser, Link, Mail
from nightdesk.parsing.pages import Article, Page, PageParser
from nightdesk.parsing.sites import SiteParser

__all__ = ["Alert", "AlertParser", "Article", "Link", "Mail", "Page", "PageParser", "SiteParser"]
