"""Replace entries of a folder where nothing is atomic, as on an object store.

The new generation is complete in `WORK/new` before anything moves. All of the old one then moves
to `WORK/old`, and only after that does the new one move into place. So one generation is always
whole in one folder, and the output never mixes the two. The plan is written down first, and the
next run finishes it if this one is killed.
"""

import json
from collections.abc import Iterable

from spark_fcm.cli.output.storage import Storage

Move = tuple[str, str]


def replace(storage: Storage, work: str, out: Iterable[Move], into: Iterable[Move]) -> None:
    storage.write(f"{work}/plan.json", json.dumps([list(out), list(into)]).encode())
    storage.write(f"{work}/planned", b"")  # a plan that was cut short has no such mark
    finish(storage, work)


def finish(storage: Storage, work: str) -> None:
    marks = storage.names(work)
    if "planned" not in marks:
        return
    out, into = json.loads(storage.read(f"{work}/plan.json"))
    if "retired" not in marks:
        for source, target in out:
            storage.move(source, target)
        storage.write(f"{work}/retired", b"")
    for source, target in into:
        storage.move(source, target)
    # The folder is deleted in no set order, and `planned` without `retired` would start over.
    storage.move(f"{work}/planned", f"{work}/done")
