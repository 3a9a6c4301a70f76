"""Adds the review desk to Airflow, and loads what tasks need in the process that they fork from.

The loading takes effect with [core] lazy_load_plugins = False. Parsers are not loaded here: each
task reads them afresh.
"""

import trafilatura  # noqa: F401

import nightdesk.orchestration.digest
import nightdesk.orchestration.fanout
import nightdesk.orchestration.watches  # noqa: F401
from nightdesk.net.urls import registered_domain
from nightdesk.orchestration.plugin import NightdeskPlugin  # noqa: F401

registered_domain("example.org")  # reads the list of public suffixes
