"""Collecting labels blind: on a page, or through a spreadsheet."""
