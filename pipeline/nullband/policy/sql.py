"""A policy's decision as one SQL expression, step for step as `Policy.decide` takes it.

It is written in standard SQL, and sqlglot rewrites it for a named dialect.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest

from nullband.core.analysis import CUTOFF_SLACK
from nullband.core.errors import NullbandError, nearest, require
from nullband.core.question import sum_slack
from nullband.core.slices import EDGE, Slice
from nullband.core.values import fold, missing_words, outcome_words
from nullband.policy.judges import CertifiedJudge
from nullband.policy.rules import Rules
from nullband.schemas.policy import AnswerColumns, answer_columns
from nullband.study.sections import gates_of
from nullband.study.settings import SliceGate

_OPTION, _VOTE = "{option}", "{vote}"
_MYSQL = ("mysql", "mariadb")
_DIALECTS = (
    *("bigquery", "databricks", "duckdb", "postgres", "postgresql", "redshift", "snowflake"),
    *("spark", "sqlite", "trino", *_MYSQL),
)
_IN_SQLGLOT = {"mariadb": "mysql", "postgresql": "postgres"}
_NUMBER = "^[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][-+]?[0-9]+)?$"
_LARGEST = 1e300
_MOST_OPERANDS = 100  # SQLite limits a function's arguments, and an expression's depth.


def decision_sql(policy: Rules, column: str | None, answer: str | None, dialect: str | None) -> str:
    """See `Policy.sql`."""
    writer = Writer(known_dialect(dialect))
    columns, holds_signal = _columns(policy, column, answer)
    labels, judge = policy.question.labels if policy.question else (), policy.certified_judge
    if judge and (judge.content["answers"] or judge.content["numbers"] == "none"):
        reading = _judge(writer, policy, judge, column)
    elif holds_signal or policy.content["kind"] == "truth" or not labels:
        reading = _one_number(writer, policy, columns, holds_signal=holds_signal)
    else:
        reading = _options(writer, policy, columns, labels, *_shares(writer, columns))
    decision = _cutoffs(policy, reading, columns)
    checks = list(reading.checks)
    if judge and policy.content["kind"] == "truth":
        checks.append(f"ABS({reading.signal} - 0.5) > {CUTOFF_SLACK!r}")
    if judge and judge.content["numbers"] == "certain" and not judge.content["answers"]:
        checks.append(f"{reading.signal} IN (0, 1)")
    if columns["served_model"] and policy.served_model:
        served = f"COALESCE(TRIM({_as_text(columns['served_model'])}), '')"
        checks.append(f"{served} IN ('', {_literal(policy.served_model)})")
    checks[:0] = _outside_slices(writer, policy)
    for check in reversed(checks):  # Only a CASE keeps a database from dividing before it checks.
        decision = f"CASE WHEN {check} THEN {decision} ELSE 'review' END"
    return writer.finish(decision)


def _outside_slices(writer: "Writer", policy: Rules) -> Iterator[str]:
    """A check for each slice that goes to a person. A null is an empty cell."""
    texts = [f"TRIM(COALESCE({_as_text(name)}, ''))" for name in policy.content["text_columns"]]
    for gate in gates_of(policy.content["gates"], "gates"):
        if not isinstance(gate, SliceGate):
            continue
        rule = gate.rule
        require(
            rule.column or texts,
            f'The gate "{gate.title}" reads documents in a folder, which SQL cannot. Use: '
            "nullband decide",
        )
        if rule.word:
            inside = " OR ".join(writer.has_word(text, rule) for text in texts)
        elif rule.column and rule.equals is not None:
            cell = f"TRIM(COALESCE({_as_text(rule.column)}, ''))"
            inside = f"{cell} = {_literal(rule.equals.strip())}"
        elif rule.column:
            is_number = writer.is_between(rule.column, -_LARGEST, _LARGEST)
            inside = f"{is_number} AND {_in_range(_as_double(rule.column), rule)}"
        else:  # Two line breaks stand between the parts of a text.
            parts = (f"CASE WHEN {own} = '' THEN 0 ELSE LENGTH({own}) + 2 END" for own in texts)
            inside = _in_range(f"({' + '.join(parts)} - 2)", rule)
        yield f"(CASE WHEN {inside} THEN 1 ELSE 0 END) = 0"


def _in_range(number: str, rule: Slice) -> str:
    limits = {">=": rule.at_least, "<": rule.below}
    return " AND ".join(f"{number} {by} {own!r}" for by, own in limits.items() if own is not None)


def known_dialect(name: str | None) -> str | None:
    """sqlglot's name for it."""
    if name is None:
        return None
    own = name.lower()
    require(own in _DIALECTS, f'There is no SQL dialect "{name}". {nearest(own, _DIALECTS)}')
    return _IN_SQLGLOT.get(own, own)


@dataclass(frozen=True)
class Writer:
    """The parts that differ between databases.

    Without a dialect, each number is cast to TEXT. That is an error in MySQL, BigQuery and Spark,
    which would otherwise take a name in double quotes for a string.
    """

    dialect: str | None

    def is_share(self, column: str, percent: bool) -> str:
        return self.is_between(column, 0, 100 if percent else 1)

    def is_between(self, column: str, low: float, high: float) -> str:
        """Where text is cast to 0 without an error, it must not pass for a number."""
        in_range = f"{_as_double(column)} BETWEEN {low!r} AND {high!r}"
        if self.dialect == "mysql":
            return f"REGEXP_LIKE({_as_text(column)}, '{_NUMBER}') AND {in_range}"
        if self.dialect in (None, "sqlite"):
            return f"{_as_double(column)} = {_name(column)} AND {in_range}"
        return in_range

    def has_word(self, text: str, rule: Slice) -> str:
        require(
            self.dialect,
            f'Databases differ in how they search for the word "{rule.word}", which sends a case '
            "to a person. Name yours with --dialect (dialect= in Python).",
        )
        pattern = f"{EDGE}{rule.letters}{EDGE}"
        padded = f"(' ' || {text} || ' ')"
        if self.dialect == "sqlite":
            return f"{padded} GLOB {_literal(f'*{pattern}*')}"
        if self.dialect == "snowflake":  # Its REGEXP_LIKE must match the whole text.
            return f"REGEXP_COUNT({padded}, {_literal(pattern)}) > 0"
        return f"REGEXP_LIKE({padded}, {_literal(pattern)})"

    def share(self, column: str, percent: bool) -> str:
        return f"({self._number(column)} / 100)" if percent else self._number(column)

    def _number(self, column: str) -> str:
        """A 32-bit 0.7 is 0.69999999 as a double, but its text is "0.7"."""
        wide, short = _as_double(column), f"CAST({_as_text(column)} AS DOUBLE PRECISION)"
        if self.dialect == "sqlite":  # It has only doubles.
            return wide
        if self.dialect != "mysql":
            return short
        # MySQL's text of a 32-bit number has six digits, which may be too few.
        tries = [short, *(f"ROUND({wide}, {decimals})" for decimals in range(5, 10))]
        whens = " ".join(f"WHEN CAST({own} AS FLOAT) THEN {own}" for own in tries)
        return f"CASE {wide} WHEN {short} THEN {short} {whens} ELSE {wide} END"

    def highest(self, values: Sequence[str]) -> str:
        if len(values) == 1:
            return values[0]
        if self.dialect is None:
            return _ranked(values, 0)
        if len(values) > _MOST_OPERANDS:
            values = [self.highest(half) for half in _halves(values)]
        return f"GREATEST({', '.join(values)})"

    def second_highest(self, values: Sequence[str]) -> str:
        if self.dialect is None:
            return _ranked(values, 1)
        return self.highest(list(self._losers(values)))

    def _losers(self, values: Sequence[str]) -> Iterator[str]:
        """The loser of each match in a knockout. The best of them is second overall."""
        if len(values) > 1:
            left, right = _halves(values)
            yield f"LEAST({self.highest(left)}, {self.highest(right)})"
            yield from self._losers(left)
            yield from self._losers(right)

    def finish(self, sql: str) -> str:
        if self.dialect is None:
            return sql
        try:
            import sqlglot
            from sqlglot import exp
        except ImportError:
            raise NullbandError(
                'A SQL dialect needs sqlglot. Install it, as with pip install "./light[sql]".'
            ) from None
        tree = sqlglot.parse_one(sql)
        # No null gets this far, and sqlglot's care for them would square the SQL's length.
        names = ("MAX", "MIN") if self.dialect == "sqlite" else ("GREATEST", "LEAST")
        for kind, name in zip((exp.Greatest, exp.Least), names, strict=True):
            for call in reversed(list(tree.find_all(kind))):
                call.replace(exp.Anonymous(this=name, expressions=[call.this, *call.expressions]))
        if self.dialect == "mysql":
            # sqlglot writes a REGEXP_LIKE, which MariaDB lacks. Both have the operator.
            for match in list(tree.find_all(exp.RegexpLike)):
                operands = (part.sql("mysql") for part in (match.this, match.expression))
                match.replace(exp.var(" REGEXP ".join(operands)))
        return tree.sql(self.dialect)


@dataclass(frozen=True)
class SqlAnswer:
    """A row is valid if it passes each of `checks` in turn. `top` is the likeliest option's
    position, where that is computed."""

    checks: list[str]
    signal: str
    top: str | None = None


@dataclass(frozen=True)
class SqlVote:
    """One vote of a judge. `shares` has what it gives each label if it is wholly `sure`."""

    blank: str
    valid: str
    sure: str
    shares: list[str]


def _columns(policy: Rules, column: str | None, answer: str | None) -> tuple[AnswerColumns, bool]:
    """The columns to read, and whether the one number in them is the signal itself."""
    read = policy.content["answer_columns"] or _usual_columns(policy)
    if read["answer"] and answer:
        read = read.copy()
        read["answer"] = answer
    if not column or column == read["confidence"] or [column] == read["probabilities"]:
        return read, False
    if _OPTION not in column:
        return answer_columns([column], answer=answer or "answer"), True
    if policy.question is None:
        raise NullbandError(f'This policy has no options. Name one column in place of "{column}".')
    names = [column.replace(_OPTION, label) for label in policy.question.labels]
    if names == read["probabilities"]:
        return read, False
    return answer_columns(names, confidence=read["confidence"] or "confidence"), False


def _usual_columns(policy: Rules) -> AnswerColumns:
    """For a policy that names no columns: those of its recorded model, or else the defaults."""
    reach, question = policy.content["reach"], policy.question
    entry = reach["entry"] if reach and reach["entry"]["kind"] == "recorded" else {}
    single = policy.content["kind"] == "truth" or question is None
    name = entry.get("probability") or ("probability" if single else f"p_{_OPTION}")
    names, answer, confidence = [name], None, entry.get("confidence") or "confidence"
    if question and _OPTION in name:
        names = [name.replace(_OPTION, label) for label in question.labels]
    elif not single:
        names, answer = [confidence], name
    return answer_columns(
        names,
        answer=answer,
        confidence=confidence if entry or policy.content["signal"] == "vendor" else None,
        served_model=entry.get("served_model"),
        percent=names if entry.get("percent") else [],
    )


def _shares(writer: Writer, columns: AnswerColumns) -> tuple[list[str], list[str]]:
    """The stated probabilities, and the checks of `Question.probabilities`."""
    names = [(name, name in columns["percent"]) for name in columns["probabilities"]]
    shares = [writer.share(*name) for name in names]
    checks = [_joined(" AND ", [writer.is_share(*name) for name in names])]
    if len(shares) > 1:
        slack = sum_slack(len(shares))
        checks.append(f"{_joined(' + ', shares)} BETWEEN {max(0.5, 1 - slack)!r} AND {1 + slack!r}")
    return shares, checks


def _one_number(
    writer: Writer, policy: Rules, columns: AnswerColumns, *, holds_signal: bool
) -> SqlAnswer:
    """One column as it stands, or else the share of true, or of the likeliest option."""
    shares, checks = _shares(writer, columns)
    if (answer := columns["answer"]) and policy.content["kind"] == "truth" and not holds_signal:
        yes, no = (_is_among(answer, outcome_words(outcome)) for outcome in (True, False))
        checks.append(f"({yes} OR {no}) AND {shares[0]} > 0.5")
        return SqlAnswer(checks, f"CASE WHEN {yes} THEN {shares[0]} ELSE 1 - {shares[0]} END")
    if len(shares) == 1:
        return SqlAnswer(checks, shares[0])
    stated = shares[1] if policy.content["kind"] == "truth" else writer.highest(shares)
    return SqlAnswer(checks, f"{stated} / {_joined(' + ', shares)}")


def _options(
    writer: Writer,
    policy: Rules,
    columns: AnswerColumns,
    labels: Sequence[str],
    shares: list[str],
    checks: list[str],
) -> SqlAnswer:
    """The signals of `Rules.signal_of`."""
    count, places = len(labels), range(len(labels))
    if answer := columns["answer"]:  # The other options share the rest evenly.
        whens = (f"WHEN {_is_option(answer, label)} THEN {k}" for k, label in enumerate(labels))
        top, total, highest = f"CASE {' '.join(whens)} END", "1", shares[0]
        second = f"((1 - {highest}) / {count - 1})"
        checks.append(f"{top} IS NOT NULL AND {highest} > {1 / count!r}")
    else:
        stated = [_as_double(name) for name in columns["probabilities"]] or shares
        top = _by_position(writer.highest(stated), stated, [str(k) for k in places])
        total = _joined(" + ", shares)
        highest, second = writer.highest(shares), writer.second_highest(shares)
        if policy.certified_judge:
            checks.append(f"{highest} - {second} > {CUTOFF_SLACK!r}")

    def weighted(weights: list[int], chosen: int) -> str:
        if answer:
            return f"{weights[chosen]} * {highest} + {sum(weights) - weights[chosen]} * {second}"
        return _joined(" + ", [f"{w} * {p}" for w, p in zip(weights, shares, strict=True) if w])

    match policy.content["signal"], policy.content["kind"]:
        case "vendor", _:
            name = columns["confidence"] or "confidence"
            checks.append(writer.is_share(name, name in columns["percent"]))
            signal = writer.share(name, name in columns["percent"])
        case "confidence", "choice":
            signal = f"({count} * {highest} / {total} - 1) / {count - 1}"
        case "confidence", "score":
            spreads = [weighted([abs(i - k) for i in places], k) for k in places]
            spread = _by_position(top, places, spreads)
            signal = writer.highest(["0", f"1 - {spread} / {total} / {count**2 // 4 / count!r}"])
        case "margin", _:
            signal = f"({highest} - {second}) / {total}"
        case "within_one", _:
            near = [weighted([int(abs(i - k) <= 1) for i in places], k) for k in places]
            signal = f"{_by_position(top, places, near)} / {total}"
        case _:
            signal = f"{highest} / {total}"
    return SqlAnswer(checks, signal, top)


def _judge(writer: Writer, policy: Rules, judge: CertifiedJudge, column: str | None) -> SqlAnswer:
    """The scores of `pooled_scores`, from the judge's own words."""
    question, labels = judge.question, judge.question.labels
    votes = [_vote(writer, judge, *names) for names in _judge_columns(judge, column)]
    given = _joined(" + ", [f"CASE WHEN {vote.blank} THEN 0 ELSE 1 END" for vote in votes])
    counts = sorted(count for count, own in judge.forms if own == judge.sure_in)
    checks = [f"{given} IN ({', '.join(map(str, counts))})", *(vote.valid for vote in votes)]
    even = _real(1 / len(labels))

    def score(place: int) -> str:
        parts = [
            f"CASE WHEN {vote.blank} THEN 0 ELSE {vote.sure} * ({vote.shares[place]} - {even}) END"
            for vote in votes
        ]
        return f"({even} + {_joined(' + ', parts)} / {len(votes)})"

    if question.type == "truth":
        return SqlAnswer(checks, score(1))
    shares = [score(place) for place in range(len(labels))]
    return _options(writer, policy, answer_columns([]), labels, shares, checks)


def _judge_columns(judge: CertifiedJudge, column: str | None) -> list[tuple[str, str | None]]:
    """Each vote's column of verdicts, and of confidence if the judge gave one."""
    answers, confidences = judge.columns()
    if column:
        require(
            judge.width == 1 or _VOTE in column,
            f"This policy reads {judge.width} votes. Name their columns with {_VOTE} for the "
            f'numbers from 1, as in "verdict_{_VOTE}".',
        )
        answers = [column.replace(_VOTE, str(k + 1)) for k in range(judge.width)]
    return list(zip_longest(answers, confidences))


def _vote(writer: Writer, judge: CertifiedJudge, answer: str, confidence: str | None) -> SqlVote:
    """As `JudgeScale.scores` reads one."""
    scale, question = judge.scale, judge.question
    if question.type != "truth":
        named = [_is_option(answer, label) for label in question.labels]
        known, shares = _joined(" OR ", named), [_indicator(own) for own in named]
    elif ends := scale.ends():
        known = writer.is_between(answer, min(ends), max(ends))
        height = f"({writer.share(answer, False)} - ({ends[0]!r})) / ({ends[1] - ends[0]!r})"
        shares = [f"1 - {height}", height]
    elif scale.grades:
        known, height = _worth(answer, scale.grades, 0, len(scale.grades) - 1)
        shares = [f"1 - {height}", height]
    else:
        named = [_is_among(answer, outcome_words(outcome)) for outcome in (False, True)]
        known, shares = _joined(" OR ", named), [_indicator(own) for own in named]
    blank = _is_blank(answer, [*question.labels, *scale.grades])
    valid, sure = f"CASE WHEN {blank} THEN 1 WHEN {known} THEN 1 ELSE 0 END = 1", "1"
    if confidence:
        if order := scale.confidence_order:
            known, sure = _worth(confidence, order, 1, len(order))
        else:
            known = writer.is_share(confidence, scale.percent)
            sure = writer.share(confidence, scale.percent)
        unsaid = _is_blank(confidence, order)
        valid += f" AND CASE WHEN {unsaid} THEN 1 WHEN {known} THEN 1 ELSE 0 END = 1"
        blank = f"({blank} OR {unsaid})"
    return SqlVote(blank, valid, sure, shares)


def _worth(column: str, words: Sequence[str], first: int, out_of: int) -> tuple[str, str]:
    """Whether the cell is one of the words, and its place among them as a share."""
    named = [_is_option(column, word) for word in words]
    whens = (f"WHEN {own} THEN {_real(k / out_of)}" for k, own in enumerate(named, first))
    return _joined(" OR ", named), f"CASE {' '.join(whens)} END"


def _is_blank(column: str, meaningful: Sequence[str]) -> str:
    """A word such as "none" is no blank where it is an answer."""
    taken = set(map(fold, meaningful))
    # Without \\N, whose backslash each database reads in its own way.
    words = [word for word in missing_words() if fold(word) not in taken and "\\" not in word]
    return f"({_name(column)} IS NULL OR {_is_among(column, words)})"


def _is_among(column: str, words: Sequence[str]) -> str:
    return f"LOWER(TRIM({_as_text(column)})) IN ({', '.join(map(_literal, words))})"


def _indicator(condition: str) -> str:
    return f"CASE WHEN {condition} THEN 1 ELSE 0 END"


def _real(value: float) -> str:
    """A bare literal would be a decimal, which some databases divide with few digits."""
    return f"CAST({value!r} AS DOUBLE PRECISION)"


def _cutoffs(policy: Rules, reading: SqlAnswer, columns: AnswerColumns) -> str:
    """As `Rules.decide_at`."""
    signal, whens = reading.signal, []
    if policy.least_of_option and policy.question:
        cutoffs = []
        for option, least in policy.least_of_option.items():
            if reading.top:
                cutoffs.append(f"WHEN {policy.question.labels.index(option)} THEN {least!r}")
            else:
                chosen = _is_option(columns["answer"] or "answer", option)
                cutoffs.append(f"WHEN {chosen} THEN {least!r}")
        own = f"CASE {reading.top or ''} {' '.join(cutoffs)} ELSE {policy.least_accepted!r} END"
        whens.append(f"WHEN {signal} >= {own} THEN 'accept'")
    elif policy.content["accept"]:
        whens.append(f"WHEN {signal} >= {policy.least_accepted!r} THEN 'accept'")
    if policy.content["reject"]:
        whens.append(f"WHEN {signal} <= {policy.most_rejected!r} THEN 'reject'")
    return f"CASE {' '.join(whens)} ELSE 'review' END"


def _is_option(column: str, option: str) -> str:
    """Whatever its letter case, and with a space or an underscore between its words."""
    spellings = [option, option.replace("_", " "), option.replace(" ", "_")]
    if option.isdecimal():
        spellings += [f"{option}.0", f"LABEL_{option}"]
    listed = ", ".join(f"LOWER({_literal(own)})" for own in dict.fromkeys(spellings))
    return f"LOWER(TRIM({_as_text(column)})) IN ({listed})"


def _by_position(value: str, keys: Sequence[object], results: Sequence[str]) -> str:
    """The result of the first key that equals the value."""
    whens = (f"WHEN {key} THEN {result}" for key, result in zip(keys, results, strict=True))
    return f"CASE {value} {' '.join(whens)} END"


def _ranked(values: Sequence[str], place: int) -> str:
    """SQLite has no GREATEST, and the others have no MAX of several values."""
    rows = " UNION ALL ".join(f"SELECT {value} AS v" for value in values)
    return f"(SELECT v FROM ({rows}) AS shares ORDER BY v DESC LIMIT 1 OFFSET {place})"


def _joined(operator: str, operands: Sequence[str]) -> str:
    if len(operands) > _MOST_OPERANDS:
        operands = [_joined(operator, half) for half in _halves(operands)]
    return f"({operator.join(operands)})"


def _halves(values: Sequence[str]) -> tuple[Sequence[str], Sequence[str]]:
    return values[: len(values) // 2], values[len(values) // 2 :]


def _as_double(column: str) -> str:
    return f"CAST({_name(column)} AS DOUBLE PRECISION)"


def _as_text(column: str) -> str:
    return f"CAST({_name(column)} AS TEXT)"


def _name(column: str) -> str:
    return '"' + column.replace('"', '""') + '"'


def _literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"
