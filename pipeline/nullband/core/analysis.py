"""How a measurement is made. A round freezes these settings with its first request."""

from dataclasses import dataclass, field, fields
from typing import Annotated, Literal, get_args

from nullband.core import limits
from nullband.core.errors import require
from nullband.core.validation import Must, Share, between

Binning = Literal["width", "mass"]
CutoffMethod = Literal["walk", "candidates"]
Sides = Literal["both", "accept", "reject"]
Signal = Literal["confidence", "probability", "margin", "within_one", "vendor"]
Cutoffs = Annotated[tuple[Share, ...], Must("list some values, such as [0.9]", min_length=1)]

CUTOFF_SLACK = 5e-10
"""Signals are compared with cutoffs to nine decimals, so that 1 - 0.32 passes 0.68."""

_USUAL_CUTOFFS = (0.8, 0.9, 0.95)
_OF_A_FROZEN_ROUND = {"frozen_only": True}


@dataclass(frozen=True)
class Analysis:
    """The method is the walk, unless `cutoffs` are named.

    Three values are not for a study to set. A round that froze "sequence" keeps that method, and
    one with `equal_shares` divides its level equally between its sides. `accuracy_alone` lists
    the sides of a frozen round that have since been freed from the rule on a rare answer.
    """

    bins: Annotated[int, between(1, limits.BINS)] = 10
    binning: Binning = "width"
    tolerance: Share = 0.05
    target: Share = 0.9
    cutoffs: Cutoffs = _USUAL_CUTOFFS
    cutoff_method: str = ""
    sides: Sides = "both"
    signal: Signal = "confidence"
    threshold: Share | None = None
    worlds: Annotated[int, between(100, 10**6)] = 10_000
    resamples: Annotated[int, between(100, 10**5)] = 2_000
    seed: Annotated[int, between(0, 2**32)] = 0
    accept_target: Share | None = None
    reject_target: Share | None = None
    recall: Share | None = None
    targets: dict[str, Share] = field(default_factory=dict, hash=False)
    equal_shares: bool = field(default=False, metadata=_OF_A_FROZEN_ROUND)
    accuracy_alone: tuple[str, ...] = field(default=(), metadata=_OF_A_FROZEN_ROUND)

    def __post_init__(self) -> None:
        if not self.cutoff_method:
            method = "walk" if self.cutoffs is _USUAL_CUTOFFS else "candidates"
            object.__setattr__(self, "cutoff_method", method)
        require(
            self.cutoff_method != "sequence" or self.equal_shares,
            'The method "sequence" has given way to the walk, which certifies more: leave it out.',
        )
        methods = get_args(CutoffMethod)
        known = self.cutoff_method in (*methods, "sequence")
        require(known, f"cutoff_method is one of {', '.join(methods)}.")
        rejects = self.reject_target or self.recall
        require(
            self.sides != "accept" or not rejects,
            'reject_target and recall are for the answer "no", and sides is "accept".',
        )

    def target_of(self, side: str, option: str | None = None) -> float:
        """
        >>> analysis = Analysis(accept_target=0.95, targets={"refund": 0.99})
        >>> [analysis.target_of(*claim) for claim in (["reject"], ["accept"], ["accept", "refund"])]
        [0.9, 0.95, 0.99]
        """
        own = self.accept_target if side == "accept" else self.reject_target
        return self.targets.get(option or "") or own or self.target


SETTINGS = tuple(own.name for own in fields(Analysis) if not own.metadata)
"""The keys of [analysis]."""
