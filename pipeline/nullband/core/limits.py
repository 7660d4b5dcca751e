"""Sizes past which input is refused. docs/scale.md states them."""

from nullband.core.errors import NullbandError

MB = 1 << 20

TABLE_BYTES = 2048 * MB
WORKBOOK_UNPACKED_BYTES = 1024 * MB
DOCUMENT_BYTES = 100 * MB
DOCUMENT_UNPACKED_BYTES = 200 * MB
DOCUMENT_CHARACTERS = 10_000_000
DOCUMENT_SECONDS = 60.0
DOCUMENT_MEMORY_BYTES = 2048 * MB
PATTERN_SECONDS = 1.0
FRONT_MATTER_CHARACTERS = 100_000
NESTING = 32
REPLY_BYTES = 4 * MB
UPLOAD_BYTES = 64 * MB
API_BODY_BYTES = 16 * MB
PAGE_BODY_BYTES = 64 * 1024
REQUESTS_A_MINUTE = 600_000  # For each token of a service or an owner.
LABELLER_REQUESTS_A_MINUTE = 3_000
WRONG_SECRETS_A_MINUTE = 60  # From each address.
OPTIONS = 255
NUMBERS = 4096
BINS = 100
GROUPS = 200
RATES_BY_GROUP = 2_000  # Groups times options, for one grouping.
CLEANUP_ROWS = 10_000  # In cleanup.xlsx. The table `cleanup` has them all.
NAME_CHARACTERS = 80
API_ITEMS = 1000  # Cases or labels in one request, or in one page of a reply.
ID_CHARACTERS = 500  # Over HTTP, where an id must fit in an address.
NOTE_CHARACTERS = 500
REASONING_CHARACTERS = 2_000


def check_size(name: str, size: int, limit: int) -> None:
    if size > limit:
        raise NullbandError(f"{name} is over the limit of {limit // MB:,} MB.")


MARGIN = 0.02
"""The loss of agreement that still counts as no worse, unless `compare` is given another."""
DIFFERING_CASES = 1000
"""The most cases that are listed for a model and its baseline."""

SLICE_COLUMNS = 30
"""The columns that are searched for weak slices."""
