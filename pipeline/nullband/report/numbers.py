"""Figures as they are shown. An undefined one is a dash."""

NONE = "–"


def fixed(value: float | None, places: int = 3, sign: str = "") -> str:
    """
    >>> fixed(0.0534), fixed(-0.00001, 3, "+"), fixed(None)
    ('0.053', '+0.000', '–')
    """
    return NONE if value is None else f"{value:{sign}z.{places}f}"


def percent(value: float | None) -> str:
    """Never 0% or 100% for a share that is not."""
    if value is None:
        return NONE
    places = 2 if 0 < min(value, 1 - value) < 0.001 else 0 if value == round(value, 2) else 1
    shown = min(max(value, 0.0001), 0.9999) if 0 < value < 1 else value
    return f"{shown:.{places}%}"


def share_and_interval(share: float | None, low: float | None, high: float | None) -> str:
    """
    >>> share_and_interval(0.8, 0.49, 0.943)
    '80% (49% to 94.3%)'
    """
    return f"{percent(share)} ({percent(low)} to {percent(high)})"


def at_least(bound: float | None) -> str:
    """A lower bound is rounded down.

    >>> at_least(0.89999)
    '89.9%'
    """
    return NONE if bound is None else f"{int(1000 * bound + 1e-9) / 10:.1f}%"


def exact(cutoff: float, fewest_places: int = 0) -> str:
    """A cutoff to all nine decimals that it is compared at, since a rounded one is another cutoff.

    >>> exact(0.999973), exact(1 - 0.32), exact(1.0), exact(0.8, 2)
    ('0.999973', '0.68', '1', '0.80')
    """
    units, _, places = f"{cutoff:z.9f}".partition(".")
    return f"{units}.{places.rstrip('0').ljust(fewest_places, '0')}".rstrip(".")


def whole(value: float | None) -> str:
    return NONE if value is None else f"{value:,.0f}"


def about(number: int) -> str:
    """
    >>> about(1282), about(37)
    ('1,300', '37')
    """
    return whole(float(f"{number:.2g}"))


def money(dollars: float | None) -> str:
    if dollars is None:
        return NONE
    return f"${dollars:,.2f}" if dollars >= 0.1 or not dollars else f"${max(dollars, 0.0001):.4f}"


def minute(time: str) -> str:
    """
    >>> minute("2026-03-01T09:30:12.345678Z")
    '2026-03-01 09:30'
    """
    return time[:16].replace("T", " ")


def span(low: float | None, high: float | None, places: int = 3, sign: str = "") -> str:
    return NONE if low is None else f"{fixed(low, places, sign)} to {fixed(high, places, sign)}"


def error_and_band(ece: float | None, band: float | None) -> str:
    """The only way in which a calibration error is written."""
    return NONE if ece is None else f"{fixed(ece)} (band {fixed(band)})"
