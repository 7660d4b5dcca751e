"""What the holder of a token may reach: their queues, the API, or everything."""

from enum import StrEnum


class Role(StrEnum):
    LABELLER = "labeller"
    SERVICE = "service"
    OWNER = "owner"
