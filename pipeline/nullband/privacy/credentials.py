"""Keys, tokens and passwords: known by their own form, or by the name that stands before them.

The rules are nullband's own because scanners for source code answer another question: whether a
line holds a secret. detect-secrets, for one, matches only the first line of a private key, and
asks for quotation marks around most passwords. Redaction must cover the whole secret, in prose.
"""

import re
from collections.abc import Iterator

from nullband.privacy.spans import Span

CREDENTIALS = "[CREDENTIALS]"

_PREFIXES = (
    r"sk-|[sr]k_|whsec_|gsk_|xai-|pplx-|nvapi-|r8_|hf_|lsv2_|pcsk_|tvly-",  # Models and payments.
    r"gh[pousr]_|github_pat_|gl(?:pat|dt|rt|ptt|sa|c)[-_]|npm_|pypi-|dckr_pat_|ATATT|ATBB",  # Code.
    r"AIza|ya29\.|GOCSPX-|do[opr]_v1_|dapi|hv[sb]\.|dp\.(?:pt|st)\.|sbp_|sb_secret_",  # Clouds.
    r"xox[a-z][-.]|xapp-|SG\.|key-|xkeysib-|shp(?:at|ca|pa|ss)_|sq0(?:atp|csp)-|EAA",  # Services.
    r"lin_api_|ntn_|secret_|PMAK-|NRAK-|sntry[su]_|figd_|AGE-SECRET-KEY-",
    r"eyJ",  # A JSON Web Token: this is how base64 writes its opening brace and quotation mark.
)
_LONG_WORD = re.compile(r"[A-Za-z0-9_.-]{19}")
_KEY = re.compile(
    rf"""(?<![A-Za-z0-9])(?:
        (?:{"|".join(_PREFIXES)})(?P<tail>[\w-]{{16,}}+(?:\.{{1,2}}[\w-]{{6,}}+)*+=*)
      | (?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{{16}}\b  # Amazon
      | SK[0-9a-f]{{32}}\b  # Twilio
      | [0-9a-f]{{32}}-us\d\d?\b  # Mailchimp
      | (?:bot)?\d{{8,10}}:AA[\w-]{{30,}}  # Telegram
      | [MNO][\w-]{{23,27}}\.[\w-]{{6}}\.[\w-]{{27,}}  # Discord
    )""",
    re.VERBOSE | re.ASCII,
)
_CALLED_A_KEY = re.compile(
    r"""(?<![a-z])key["']?(?: is | ?[:=] ?)["']?([\w+/-]{20,}+=*)""", re.IGNORECASE
)
_PRIVATE_KEY = re.compile(
    r"""(?:-{4,5}\ ?BEGIN[A-Z0-9 ]{0,30}PRIVATE\ KEY(?:\ BLOCK)?\ ?-{4,5}|Private-Lines:\ \d+)
    (?:(?:[^-P]|-(?!---)|P(?!rivate-Lines))*+-{4,5}\ ?END[A-Z0-9 ]{1,50}-{0,5}
      |(?:(?:[\s>]|\\[rn])*+(?:[A-Za-z0-9+/=]{16,}|(?:Proc-Type|DEK-Info):\ \S+))*+  # Cut short.
    )""",
    re.VERBOSE,
)

_URL_USER = re.compile(r"://([^\s/?#]{1,512}|[^\s/?#:@\[]{0,64}:(?!\d+[/?#])[^\s@]{1,128})@")
_ORACLE_USER = re.compile(r"jdbc:oracle:\w{1,10}:([^\s@]{1,200})@")
_URL_PATH = re.compile(
    r"/(?:(?<=hooks\.slack\.com/)\w+|webhooks/\d+|(?:password[_-]?)?reset(?:[_-]?password)?"
    r"|verify|confirm|invite|magic(?:[_-]?link)?|session|token)/([\w/=-]{16,})"
)
_URL_PARAMETER = re.compile(
    r"[?&#;](?:[\w-]{0,30}(?:token|secret|password|passwd|signature|credential|api[_-]?key"
    r"|sess(?:ion)?(?:[_-]?(?:id|key))?(?<!assess))"
    r"|key|pwd|pass|sig|auth|code|sid|jwt|otp|SAMLResponse)="
    r"((?:[^\s&#\"'<>);]|;(?![\w ]{1,30}=|\s|$))++)",
    re.IGNORECASE,
)

_SURE_NAME = (
    r"pass(?:word|wd|phrase|code)|senha|palavra[ -]passe|wachtwoord|contraseña|passwort"
    r"|(?:api|access|secret|private|account|auth|client|encryption|license|master|signing"
    r"|subscription)[ _-]?(?:key|token|secret)|(?:refresh|session|bearer)[ _-]?(?:token|key)"
    r"|sess(?:ion)?[_-]?id|connect\.sid"
)
_NAME = rf"{_SURE_NAME}|secret|token|credentials?|(?<![a-z])(?:pwd|pw|pin|pass)"
_NAME_HINT = re.compile(
    r"pass|pw|pin\b|senha|wachtwoord|contraseña|key|token|secret|sess|\.sid|credential"
)
_VALUE = r"""(?:\\?"(?P<double>[^"\n]{1,500}?)\\?"|['‘“`](?P<single>[^'’”`\n]{1,500})['’”`]
    |\{(?P<braced>[^{}\n"]{1,200})\}(?=;)|(?P<bare>(?:[^\s;&<]|[;&<](?![\w ]{1,30}=|/|\s|$))++))"""
_ASSIGNED = re.compile(
    rf"""(?=[abcelmprstw])(?P<name>(?-x:{_NAME}))(?:[_-]?(?:hash|base|confirmation))?\\?["'*`\]]{{0,2}}
    (?:[ \t]{{0,20}}(?P<equals>:=|=>|=(?!=))[ \t]{{0,20}}
      |(?P<tag>>)(?=[^<\n]{{1,200}}</)
      |(?:\ (?:is|was|é))?[ \t]{{0,20}}(?P<colon>[:：])\*{{0,2}}
        (?:[ \t]{{0,20}}\n(?=\S{{1,200}}$))?[ \t]{{0,20}}
      |(?:\ (?:for|of)\ \S{{1,40}})?\ (?:(?:is\ now|is|was|é|era|to)\ )?)
    (?={_VALUE})""",
    re.VERBOSE | re.IGNORECASE | re.MULTILINE,
)
_SURELY_NAMED = re.compile(rf"(?:{_SURE_NAME}|authorization|cookie)$", re.IGNORECASE)
_NO_SECRET = re.compile(
    r"\[[A-Z_]+\]|\W+|none|null|true|false|yes|no|n/a|ok|unknown|empty|blank|required|optional"
    r"|expired|invalid|incorrect|wrong|missing|forgotten|reset|changed|locked|help"
    r"|\d{1,4}[-./]\d\d?[-./]\d{1,4}|\d\d?:\d\d|[€$£][\d.,]+|v?\d+(?:[.,]\d+)+|\d+-[a-z]+",
    re.IGNORECASE,
)
_UNLIKE_A_WORD = re.compile(
    r"[^\W\d]\d|\d[^\W\d]{3}|\d{4}|\w[!@#$%^&*+=~]+\w|[a-z][A-Z].{0,30}[A-Z]"
)
_LINE_END = re.compile(r"[ \t\r]{0,20}(?:\n|\Z)")

_HEADER_HINT = re.compile(r"bearer|basic|authorization|cookie|curl")
_PAIR = r"""[\w.%$-]{1,100}=(?:"[^"\s]{0,4096}"|[^\s;"']*+)"""
_HEADER = re.compile(
    rf"""(?=[abc-])(?:
        authorization["']?\ ?[:=]\ ?["']?(?:bearer|basic|token|apikey|bot|negotiate|ntlm)\ +
          (?P<declared>[\w.~+/=:|-]++)
      | (?:\b(?:bearer|basic)\ |authorization["']?\ ?[:=]\ ?["']?(?!negotiate))
          (?P<token>[\w.~+/=|-]{{8,}}+)
      | authorization:\ ?(?P<signed>(?:digest|oauth|aws4-[\w-]{{1,20}})\ \w{{1,30}}=[^\n']++)
      | cookies?["']?(?:\ ?[:=]\ ?|\ )["']?(?P<cookie>{_PAIR}(?:;\ ?{_PAIR})*+)
      | (?<!\S)(?:-u|--user)[ =]["']?(?P<login>[^\s:"']{{1,100}}:[^\s"']++)
    )""",
    re.VERBOSE | re.IGNORECASE,
)
_RANDOM = re.compile(r"[A-Za-z]\d+[A-Za-z]|[a-z][A-Z].{0,9}[A-Z]|[^\W_]{16}|[a-z]{3}\d{3}|=$")


def names_a_credential(key: str) -> bool:
    """
    >>> names_a_credential("db_password"), names_a_credential("password_was_reset")
    (True, False)
    """
    return bool(_SURELY_NAMED.search(key))


def find_credentials(text: str) -> list[Span]:
    lowered = text.lower()
    found: list[tuple[int, int]] = []
    if "private" in lowered:
        found += (block.span() for block in _PRIVATE_KEY.finditer(text))
    if _LONG_WORD.search(text):
        keys = _KEY.finditer(text)
        found += (key.span() for key in keys if not key["tail"] or _RANDOM.search(key["tail"]))
    if "://" in text:
        found += (user.span(1) for user in _URL_USER.finditer(text))
        found += (path.span(1) for path in _URL_PATH.finditer(text) if _RANDOM.search(path[1]))
    if "jdbc:" in text:
        found += (user.span(1) for user in _ORACLE_USER.finditer(text))
    if "key" in lowered:
        found += (key.span(1) for key in _CALLED_A_KEY.finditer(text) if _is_mixed(key[1]))
    if "=" in text:
        found += (parameter.span(1) for parameter in _URL_PARAMETER.finditer(text))
    if _HEADER_HINT.search(lowered):
        found += _in_headers(text)
    if _NAME_HINT.search(lowered):
        found += _assigned(text)
    return [(start, end, CREDENTIALS) for start, end in found]


def _in_headers(text: str) -> Iterator[tuple[int, int]]:
    for found in _HEADER.finditer(text):
        kind = found.lastgroup or ""
        value = found[kind].rstrip(".")
        if value and (kind != "token" or (_RANDOM.search(value) and not _is_word(value))):
            yield found.start(kind), found.start(kind) + len(value)


def _is_mixed(value: str) -> bool:
    return bool(re.search(r"[A-Za-z]\d+[A-Za-z]", value))


def _is_word(value: str) -> bool:
    return len(value) < 20 and value.isalpha() and value[1:].islower()


def _assigned(text: str) -> Iterator[tuple[int, int]]:
    """What follows a name such as "password". The looser the tie, the odder the value must look."""
    position = 0
    while found := _ASSIGNED.search(text, position):
        kind = found.lastgroup or ""
        value, (start, position) = found[kind], found.span(kind)
        if kind == "bare":
            value = value.rstrip(".,:)\"'") or value
        sure = names_a_credential(found["name"])
        secret: object
        if found["name"].lower() == "pass" and text[found.start() - 1 : found.start()] != "_":
            tied = found["equals"] or found["colon"]  # Mostly a verb, or a test's result.
            secret = tied and not value.isdecimal() and _UNLIKE_A_WORD.search(value)
        elif found["equals"] or found["tag"]:
            secret = True
        elif kind != "bare":
            secret = found["colon"] or (sure and " " not in value)
        elif found["colon"]:
            secret = _UNLIKE_A_WORD.search(value) or (sure and _LINE_END.match(text, position))
        else:
            secret = _looks_spoken(found, value, sure)
        if secret and not _NO_SECRET.fullmatch(value):
            yield start, start + len(value)
        elif position - start < 100:  # It may be the next name, as in "Secret: password=...".
            position = start


def _looks_spoken(found: re.Match[str], value: str, sure: bool) -> bool:
    """As in "my password is hunter2", and not "the password 2024 policy" or "a secret B2B deal"."""
    if "://" in value or not _UNLIKE_A_WORD.search(value):
        return False
    if found[0].endswith(("is ", "was ", "é ")) and (sure or found["name"].lower() == "pin"):
        return True
    return not value.isdecimal() and len(value) >= (6 if sure else 12)
