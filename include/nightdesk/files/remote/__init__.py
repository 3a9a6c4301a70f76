"""Pulling files from other people's servers."""
