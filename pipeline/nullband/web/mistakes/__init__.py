"""A model's mistakes beside their documents: in the terminal, in a file and on a page."""
