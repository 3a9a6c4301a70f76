"""Nightdesk: a small publisher's night shift, run by Apache Airflow."""
