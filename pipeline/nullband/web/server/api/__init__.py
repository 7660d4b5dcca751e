"""The HTTP API, under /v1/deployments/NAME."""
