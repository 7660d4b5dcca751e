"""The few types, errors and file helpers that everything shares."""
