"""File formats: plain arrays and settings, to and from files."""
