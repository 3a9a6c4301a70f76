"""Faults strike a working Nightdesk, and an audit shows what came of it. See docs/drills.md."""
