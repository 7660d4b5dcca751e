"""The models of a generated study. Each reads its answer from the row, or fails as the row says."""


def answer(payload):
    if payload["failure"] == "timeout":
        raise TimeoutError
    if payload["failure"]:
        return None
    return said(payload) or _stated(payload, "")


def said(cells):
    """A judge's grade, verdict or votes, if it is one."""
    if "confidence" in cells:
        return {key: cells[key] for key in ("verdict", "confidence")}
    votes = [cells[key] for key in sorted(cells) if key.startswith(("verdict", "grade"))]
    return votes[0] if len(votes) == 1 else votes


def cheap(payload):
    return _stated(payload, "cheap_")


def _stated(payload, prefix):
    if f"{prefix}probability" in payload:
        return float(payload[f"{prefix}probability"])
    start = f"{prefix}p_"
    return {
        key.removeprefix(start): float(payload[key]) for key in payload if key.startswith(start)
    }
