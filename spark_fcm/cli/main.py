"""The entry point: picks the command, runs it, and turns whatever happens into an exit code."""

import argparse
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from typing import NoReturn

from spark_fcm import __version__
from spark_fcm.cli import console
from spark_fcm.cli.failures import Exit, explain
from spark_fcm.core.errors import SettingsError, suggestion

# Each is a module of this package with `add_arguments(parser)` and `run(args) -> int`.
COMMANDS = {
    "fit": "Cluster a table. Writes the model, each row's memberships and a summary.",
    "predict": "Score a table with a saved model, and measure how far the data has drifted.",
    "segment": "Segment an image, a volume or a folder of them. Writes labels, overlays and areas.",
}


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise SettingsError(f"{message.rstrip('.')}. See {self.prog} --help.")


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    with console.attached(), _signals_interrupt() as received:
        try:
            args = _parse(words)
            return import_module(f"{__package__}.{args.command}").run(args)
        except SystemExit as finished:  # --help or --version
            return int(finished.code or 0)
        except (Exception, KeyboardInterrupt) as error:
            # An interrupt in the middle of a call to Java comes out as some other error.
            if isinstance(error, KeyboardInterrupt) or received:
                console.error("Interrupted.")
                return 128 + (received[0] if received else signal.SIGINT)
            code, message = explain(error)
            if "--verbose" in words:
                console.trace(error)
            elif code == Exit.FAILURE:
                message += " Add --verbose for details."
            console.error(message)
            return code


def _parse(words: list[str]) -> argparse.Namespace:
    """Only the chosen command is imported."""
    if not words or words[0] not in COMMANDS:
        parser = Parser(prog="spark-fcm", description="Fuzzy C-Means on Apache Spark.")
        parser.add_argument("--version", action="version", version=f"spark-fcm {__version__}")
        commands = parser.add_subparsers(title="commands", required=True)
        for name, purpose in COMMANDS.items():
            commands.add_parser(name, help=purpose)
        parser.parse_args(words)

    name = words[0]
    parser = Parser(prog=f"spark-fcm {name}", description=COMMANDS[name], allow_abbrev=False)
    parser.add_argument("--verbose", action="store_true", help="Show Spark's log and stack traces.")
    import_module(f"{__package__}.{name}").add_arguments(parser)
    args, unknown = parser.parse_known_intermixed_args(words[1:], argparse.Namespace(command=name))
    for word in unknown:
        if word.startswith("-"):
            flag = word.partition("=")[0]
            known = parser._option_string_actions
            raise SettingsError(f"{name} has no flag {flag}.{suggestion(flag, known)}")
    if unknown:
        raise SettingsError(
            f"{name} takes one input, but was also given {unknown[0]!r}. "
            "Put a glob in quotes, and write a list as a,b,c."
        )
    return args


@contextmanager
def _signals_interrupt() -> Iterator[list[int]]:
    """Make a scheduler's SIGTERM unwind the job as Ctrl-C does. Yields the signals received."""
    received: list[int] = []

    def interrupt(number: int, _frame: object) -> None:
        received.append(number)
        raise KeyboardInterrupt

    in_main_thread = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if in_main_thread else ()
    before = {number: signal.signal(number, interrupt) for number in numbers}
    try:
        yield received
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
