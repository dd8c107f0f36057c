"""Keeps passwords and tokens out of logs, summaries and saved models."""

import re

MASK = "***"
_SECRET_NAME = r"pass(?:word|wd|phrase)|pwd|secret|token|credential|signature|\bsig|\bsas|key"
# Azure writes container@account, so only user:password before the @ is a secret there.
_USER_INFO = re.compile(r"(?<=://)[^/\s:@]*:(?!\d+[/;?])\S*(?=@)|(?<=https://)[^/\s:@]+(?=@)")
_ASSIGNMENT = re.compile(
    rf"""((?:{_SECRET_NAME})\w{{0,20}}\s*=\s*)(?:"[^"]*"|'[^']*'|\{{[^}}]*\}}|[^\s&;'"]+)""", re.I
)


def is_secret(name: str) -> bool:
    """Whether an option of this name holds a secret."""
    return bool(re.search(_SECRET_NAME, name, re.I))


def redact(text: str) -> str:
    """Mask the user information of each URI, and the value of each secret `name=value`."""
    return _ASSIGNMENT.sub(rf"\1{MASK}", _USER_INFO.sub(MASK, text))
