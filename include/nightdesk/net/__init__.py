"""Clients for the outside world, shared by the jobs."""
