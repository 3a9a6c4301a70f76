"""The ways that mail reaches us, shared by the jobs."""
