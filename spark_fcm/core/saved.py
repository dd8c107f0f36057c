"""The folder of a saved model: `data` holds it whole, and `metadata` is for Spark's Pipeline."""

import json
import re
from typing import Any

from spark_fcm.core.errors import ModelError
from spark_fcm.core.secrets import redact
from spark_fcm.core.storage import FORMAT, SLOTS, Files, Shelf, check_format

_OURS = '"class": "spark_fcm.'


def save(files: Files, path: str, metadata: dict[str, Any], content: Any, overwrite: bool) -> None:
    """Save `content`. Only what an earlier save wrote is ever replaced."""
    path = path.rstrip("/")
    shelf = Shelf(files, f"{path}/data")
    if shelf.is_used and not overwrite:
        raise FileExistsError(
            f"{redact(path)} already exists. To replace it, use write().overwrite().save(path)."
        )
    _check_header(files, path)
    if not shelf.is_used and files.exists(path) and not _holds_remains(files, path):
        raise FileExistsError(
            f"{redact(path)} already exists and was not saved by spark_fcm, so it is left alone."
        )
    shelf.put({"metadata": metadata, "content": content})
    files.write(f"{path}/metadata", [json.dumps({**metadata, "format": FORMAT})])


def load(files: Files, path: str) -> tuple[dict[str, Any], Any]:
    """The metadata and the content."""
    path = path.rstrip("/")
    # A save that runs meanwhile can move the model from the slot read last to the one read first.
    document = Shelf(files, f"{path}/data").get() or Shelf(files, f"{path}/data").get()
    _check_header(files, path)
    if document is not None:
        return document["metadata"], document["content"]
    if _holds_remains(files, path):
        raise ModelError(
            f"The model at {redact(path)} is truncated or damaged. Restore or refit it."
        )
    raise ModelError(f"There is no saved spark_fcm model at {redact(path)}.")


def _check_header(files: Files, path: str) -> None:
    """A newer format may keep its data elsewhere, but says so here."""
    for line in files.read(f"{path}/metadata"):
        if _OURS in line and (found := re.search(r'"format": *(\d+)', line)):
            check_format(int(found[1]), path)


def _holds_remains(files: Files, path: str) -> bool:
    """Whether a save of ours was here, however little is left of it."""
    return any(files.exists(f"{path}/data/{slot}") for slot in SLOTS) or any(
        _OURS in line for line in files.read(f"{path}/metadata")
    )
