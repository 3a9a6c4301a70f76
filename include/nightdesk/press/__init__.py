"""Press clippings: from an alert to a post about the right organisation."""
