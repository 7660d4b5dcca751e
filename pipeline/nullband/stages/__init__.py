"""One file per asset, each with one function: (study, round) -> summary."""
