"""A study's settings, its files, and the user's own code that it names."""
