"""All that the job says. Results go to standard output; progress and errors to standard error."""

import itertools
import logging
import os
import re
import shutil
import sys
import threading
import time
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from spark_fcm.core.secrets import MASK, is_secret, redact

log = logging.getLogger("spark_fcm")

_CLEAR_LINE = "\r\x1b[K"

_lock = threading.RLock()
_flags: dict[str, str] = {}
_secrets: set[str] = set()
_uris: set[str] = set()
_status: str | None = None


def call_by_flags(flags: Mapping[str, str]) -> None:
    """Have messages say --max-iter where the library says maxIter."""
    _flags.update({param: flag for param, flag in flags.items() if not param.islower()})
    _flags.update(featuresCol="--features", featuresCols="--features")


def keep_secrets(settings: Mapping[str, object]) -> None:
    """Hide the secrets of options and URIs wherever they turn up, as in a database's error."""
    for name, value in settings.items():
        if isinstance(value, Mapping):
            keep_secrets(value)
        elif isinstance(value, str) and is_secret(name) and len(value) >= 4:
            _secrets.add(value)  # a shorter one would blank out ordinary words
        elif isinstance(value, str) and "://" in value:
            _uris.add(value)


def without_secrets(text: str) -> str:
    for secret in sorted(_secrets, key=len, reverse=True):
        text = text.replace(secret, MASK)
    return redact(text, " ".join(_uris))


def without_secret_values(options: Mapping[str, str]) -> dict[str, str]:
    return {key: MASK if is_secret(key) else without_secrets(text) for key, text in options.items()}


def in_job_terms(message: str) -> str:
    params = re.compile(r"(?<![\w'\"`/.-])[a-z]+[A-Z][A-Za-z]*(?![\w'\"`/])")
    return without_secrets(params.sub(lambda word: _flags.get(word[0], word[0]), message))


def say(text: str = "") -> None:
    _print(without_secrets(text), result=True)


def error(message: str) -> None:
    _print(f"spark-fcm: error: {in_job_terms(message)}")


def trace(failure: BaseException) -> None:
    _print(without_secrets("".join(traceback.format_exception(failure))))


def _printable(text: str) -> str:
    """A column's name must not be able to move the cursor."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "?", text)


def _print(text: str, result: bool = False) -> None:
    global _status
    stream = sys.stdout if result else sys.stderr
    encoding = getattr(stream, "encoding", None) or "utf-8"
    with _lock:
        if _status is not None:
            print(end=_CLEAR_LINE, file=sys.stderr, flush=True)
            _status = None
        print(
            _printable(text).encode(encoding, "replace").decode(encoding), file=stream, flush=True
        )


class _Progress(logging.Handler):
    """One line that rewrites itself on a terminal; a line for each record anywhere else."""

    def __init__(self) -> None:
        super().__init__(logging.INFO)
        self.terminal = sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
        self.finished = threading.Event()
        self.began = time.monotonic()
        if self.terminal:
            threading.Thread(target=self._spin, daemon=True).start()

    def emit(self, record: logging.LogRecord) -> None:
        global _status
        message = in_job_terms(record.getMessage())
        if not self.terminal:
            _print(f"{time.strftime('%Y-%m-%d %H:%M:%S')} {record.levelname} {message}")
        elif record.levelno > logging.INFO:
            _print(f"{record.levelname.title()}: {message}")
        else:
            with _lock:
                _status = _printable(message).replace("\n", " ")

    def _spin(self) -> None:
        for mark in itertools.cycle("|/-\\"):
            if self.finished.wait(0.1):
                return
            with _lock:
                if _status is not None:
                    line = f"{mark} {time.monotonic() - self.began:.0f}s  {_status}"
                    width = shutil.get_terminal_size().columns - 1
                    print(end=_CLEAR_LINE + line[:width], file=sys.stderr, flush=True)


@contextmanager
def attached() -> Iterator[None]:
    """Show the package's log, and only that, while a command runs."""
    progress, sink = _Progress(), logging.NullHandler()
    level, propagate = log.level, log.propagate
    log.setLevel(logging.INFO)
    log.propagate = False
    log.addHandler(progress)
    # py4j reports an interrupted call on the root logger, which prints only if it has no handler.
    logging.root.addHandler(sink)
    try:
        yield
    finally:
        progress.finished.set()
        logging.root.removeHandler(sink)
        log.removeHandler(progress)
        log.setLevel(level)
        log.propagate = propagate
        _secrets.clear()
        _uris.clear()
