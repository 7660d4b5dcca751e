"""The variants that a pilot's ledger holds of each model."""

from dataclasses import dataclass, field

from nullband.ledger.records import Record


@dataclass
class Variant:
    """A model's record, with the round's settings under which it was asked.

    Variants that send the same requests have the same `entry`, and so share their answers.
    `cases` is how many cases had been recorded when another variant took its place.
    """

    record: Record
    settings: Record
    cases: int | None = None
    training: Record = field(default_factory=dict)
    withheld: list[str] = field(default_factory=list)

    @property
    def entry(self) -> str:
        return str(self.record["entry"])

    @property
    def key(self) -> str:
        return key_of(self.record)


def key_of(record: Record) -> str:
    """What tells the variant of a `model` record from the others."""
    return str(record.get("variant", record["entry"]))
