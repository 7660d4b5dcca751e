"""The home page: where each round and deployment stands, and what waits for a labeller."""
