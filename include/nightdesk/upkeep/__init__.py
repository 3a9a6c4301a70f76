"""What keeps a project going unattended: notices, retention and backups."""
