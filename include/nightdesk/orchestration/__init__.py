"""The glue to Airflow. Nothing outside this package and dags/ imports it."""
