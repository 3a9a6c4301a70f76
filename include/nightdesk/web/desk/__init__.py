"""The review desk. orchestration/desk.py mounts it in Airflow."""
