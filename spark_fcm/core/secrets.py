"""Keeps passwords and tokens out of logs, summaries and saved models."""

import re

MASK = "***"
_SECRET_NAME = r"pass(?:word|wd|phrase)|pwd|secret|token|credential|signature|\bsig|\bsas|key"
# Azure writes container@account, so only user:password before the @ is a secret there.
_USER_INFO = re.compile(r"(?<=://)[^/\s:@]*:(?!\d+[/;?])\S*(?=@)|(?<=https://)[^/\s:@]+(?=@)")
# The first branch passes over a partition's folder, such as /store_key=7/, which is no secret.
_ASSIGNMENT = re.compile(
    rf"""/\w{{0,60}}key=|((?:{_SECRET_NAME})(?:[\w.-]{{0,100}}=|\w{{0,20}}\s+=)\s*)"""
    r"""("[^"]*"|'[^']*'|\{[^}]*\}|[^\s&;'"]+)""",
    re.IGNORECASE,
)


def is_secret(name: str) -> bool:
    """Whether an option of this name holds a secret."""
    return bool(re.search(_SECRET_NAME, name, re.IGNORECASE))


def redact(text: str, uri: str = "") -> str:
    """Mask the user information of each URI, and the value of each secret `name=value`.

    The secrets of `uri` are masked wherever they stand: Hadoop quotes a URI in pieces.
    """
    passwords = [found.split(":", 1)[-1] for found in _USER_INFO.findall(uri)]
    values = [value.partition("/")[0] for _, value in _ASSIGNMENT.findall(uri)]
    text = _USER_INFO.sub(MASK, text)
    for secret in filter(None, passwords + values):
        text = text.replace(secret, MASK)
    return _ASSIGNMENT.sub(lambda found: found[1] + MASK if found[1] else found[0], text)
