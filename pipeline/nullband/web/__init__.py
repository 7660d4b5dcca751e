"""The pages that are served on loopback: labelling, and the workbench."""
