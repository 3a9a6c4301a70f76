"""The readers' own pages. They stand apart, so that Airflow need not face the internet."""

from nightdesk.web.reader.app import make_app, serving

__all__ = ["make_app", "serving"]
