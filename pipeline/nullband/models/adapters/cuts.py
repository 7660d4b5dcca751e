"""Telling from a reply's token count that the server read only part of the prompt.

Some servers, such as Ollama, shorten a prompt that does not fit and answer without an error.
"""

import re

_UNSPACED = re.compile(r"[\u0e00-\u0e7f\u3040-\u30ff\u4e00-\u9fff]")  # Thai, Japanese, Chinese.
_CHARACTERS_PER_TOKEN = 4
_MARGIN = 0.9
_ALWAYS_FITS = 200  # Tokens. No server's context is this small.
_CONTEXTS = {2**power + offset for power in range(10, 21) for offset in (-1, 0, 2)}
"""The usual context sizes. Ollama cuts to one of them, or to half of one and two tokens more."""


def is_too_few(tokens: int, prompt: str) -> bool:
    """Tokenizers spend a token or more on each word, so a smaller count means a cut.

    >>> is_too_few(500, "word " * 2000), is_too_few(2100, "word " * 2000)
    (True, False)
    """
    words = sum(any(map(str.isalnum, word)) for word in prompt.split())
    least = _MARGIN * max(words, len(_UNSPACED.findall(prompt)) / _CHARACTERS_PER_TOKEN)
    return least > max(tokens, _ALWAYS_FITS)


def fills_a_context(tokens: int) -> bool:
    """This finds a small cut too. A whole prompt has such a length only by rare chance."""
    return tokens in _CONTEXTS
