"""Importing this does once, before the workers fork, what every task would do for itself.

Nothing here may start a thread, as libvips would.
"""

import airflow.providers.standard.decorators.python
import airflow.providers.standard.operators.empty  # noqa: F401
import fsspec.implementations.chained  # noqa: F401  # public storage imports it when it is opened
import jinja2.ext
import trafilatura  # noqa: F401

from nightdesk.net.urls import registered_domain
from nightdesk.orchestration import digest, fanout, results_watch, sensors, store_watch, watches  # noqa: F401
from nightdesk.orchestration.warm_up import warm_up
from nightdesk.parsing.registry import Parsers
from nightdesk.plugin_modules import installed
from nightdesk.press import ingest  # noqa: F401
from nightdesk.publish import registry, storage, webhook  # noqa: F401
from nightdesk.store.facts import Facts
from nightdesk.store.tables import adapter

registered_domain("example.org")  # reads the list of public suffixes
jinja2.Template("", keep_trailing_newline=True)  # compiles the lexer that labels need
Parsers(None)  # for their libraries: each task still reads the parsers themselves afresh
list(installed(registry.ENTRY_POINTS))
adapter(Facts)  # builds its validator
warm_up()
