"""Syndicated files: comics, puzzles and columns, from a landing folder to the web."""
