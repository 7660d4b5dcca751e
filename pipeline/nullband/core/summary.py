"""What a stage reports."""

from dataclasses import dataclass, field

from nullband.core.discretion import storable
from nullband.core.errors import NullbandError


@dataclass
class Summary:
    """A problem is (what it is about, message, exit status).

    Later stages still run after one, unless it `stopped` the round.
    """

    counts: dict[str, int] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    problems: list[tuple[str, str, int]] = field(default_factory=list)
    stopped: bool = False

    @property
    def messages(self) -> list[str]:
        """Each problem once, though several stages may have met it."""
        subjects = {message: about for about, message, _ in self.problems}
        return [
            f"{about}: {message}" if about and not message[0].isupper() else message
            for message, about in subjects.items()
        ]

    def add_problem(self, error: NullbandError | OSError, about: str = "") -> None:
        error = storable(error)
        self.problems.append((about, str(error), error.status))
