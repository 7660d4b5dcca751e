"""What a policy saves over reviewing every case, if it errs as often as it promises to at most."""

from dataclasses import dataclass

CASES = 1000


@dataclass(frozen=True)
class Prices:
    """What one error, one review and one of the model's answers cost. The last may be unknown."""

    error: float
    review: float
    answer: float | None = None


@dataclass(frozen=True)
class Saving:
    """Per 1,000 cases, of which `alone` are decided without a person and `errors` wrongly.

    As on the panel, the cost is errors × error + reviews × review. To that come the audits, each
    of which costs a review and mends nothing, and the model's answer to every case.

    >>> Saving(800, 80, 0.05, Prices(error=10, review=2, answer=0.01)).saved
    710.0
    """

    alone: float
    errors: float
    audit_share: float
    prices: Prices

    @property
    def reviews(self) -> float:
        return CASES - self.alone

    @property
    def audits(self) -> float:
        return self.alone * self.audit_share

    @property
    def without_model(self) -> float:
        return CASES * self.prices.review

    @property
    def with_model(self) -> float:
        people = (self.reviews + self.audits) * self.prices.review
        return people + self.errors * self.prices.error + CASES * (self.prices.answer or 0)

    @property
    def saved(self) -> float:
        return self.without_model - self.with_model
