"""The one server of a study: its pages and its API."""
