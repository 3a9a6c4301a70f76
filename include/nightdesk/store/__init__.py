"""What Nightdesk remembers: one SQL database, and originals in a folder."""
