"""The folder of a saved model: `data` holds it whole, and `metadata` is for Spark's Pipeline."""

import json
import re
from typing import Any

from spark_fcm.core.errors import ModelError
from spark_fcm.core.secrets import redact
from spark_fcm.core.storage import FORMAT, Files, Shelf, check_format


def save(files: Files, path: str, metadata: dict[str, Any], content: Any, overwrite: bool) -> None:
    """Save `content`. Only what an earlier save wrote is ever replaced."""
    path = path.rstrip("/")
    shelf = Shelf(files, f"{path}/data")
    if shelf.is_used and not overwrite:
        raise FileExistsError(
            f"{redact(path)} already exists. To replace it, use write().overwrite().save(path)."
        )
    if not shelf.is_used and not files.exists(f"{path}/data/a") and files.exists(path):
        raise FileExistsError(
            f"{redact(path)} already exists and was not saved by spark_fcm, so it is left alone."
        )
    shelf.put({"metadata": metadata, "content": content})
    files.write(f"{path}/metadata", [json.dumps({**metadata, "format": FORMAT})])


def load(files: Files, path: str) -> tuple[dict[str, Any], Any]:
    """The metadata and the content."""
    path = path.rstrip("/")
    shelf = Shelf(files, f"{path}/data")
    document = shelf.get()
    header = files.read(f"{path}/metadata")
    if header and (found := re.search(r'"format": *(\d+)}$', header[0])):
        check_format(int(found[1]), path)
    if document is not None:
        return document["metadata"], document["content"]
    if shelf.is_used or any("spark_fcm" in line for line in header):
        raise ModelError(
            f"The model at {redact(path)} is truncated or damaged. Restore or refit it."
        )
    raise ModelError(f"There is no saved spark_fcm model at {redact(path)}.")
