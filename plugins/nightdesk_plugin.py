"""Loads what tasks need once, in the process that workers fork from.

It takes effect with [core] lazy_load_plugins = False. Parsers are not loaded here: each task
reads them afresh.
"""

import trafilatura  # noqa: F401
from airflow.plugins_manager import AirflowPlugin

import nightdesk.orchestration.digest
import nightdesk.orchestration.fanout
import nightdesk.orchestration.watches  # noqa: F401
from nightdesk.net.urls import registered_domain

registered_domain("example.org")  # reads the list of public suffixes


class NightdeskPlugin(AirflowPlugin):
    name = "nightdesk"
