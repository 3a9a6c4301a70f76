-- Run once by psql, on a new PostgreSQL volume. Each role can open only its own database.
\getenv airflow AIRFLOW_DB_PASSWORD
\getenv celery CELERY_DB_PASSWORD
\getenv store STORE_DB_PASSWORD

CREATE ROLE airflow LOGIN PASSWORD :'airflow';
CREATE ROLE celery LOGIN PASSWORD :'celery';
CREATE ROLE nightdesk LOGIN PASSWORD :'store';

CREATE DATABASE airflow OWNER airflow;
CREATE DATABASE celery OWNER celery;
CREATE DATABASE nightdesk OWNER nightdesk;

REVOKE ALL ON DATABASE airflow, celery, nightdesk FROM PUBLIC;
