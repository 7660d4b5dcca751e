collect_ignore = ["write_inspect.py"]  # It needs inspect-ai, and writes the logs.
