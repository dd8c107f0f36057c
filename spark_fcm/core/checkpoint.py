"""A record of a fit's last pass, from which a killed fit resumes."""

import hashlib
import json
from dataclasses import asdict, replace

from spark_fcm.core.codec import decode, encode
from spark_fcm.core.drafting import Draft
from spark_fcm.core.errors import ModelError, listing
from spark_fcm.core.fuzzifier import Separation
from spark_fcm.core.secrets import redact
from spark_fcm.core.settings import Settings
from spark_fcm.core.storage import Files, Shelf
from spark_fcm.core.survey import Survey

_FREE_TO_CHANGE = ("given", "max_iter", "tol", "num_partitions", "checkpoint_dir", "warm_start")


class Checkpoint:
    def __init__(self, files: Files, settings: Settings, survey: Survey, warm_id: str) -> None:
        self._folder = f"{settings.checkpoint_dir}".rstrip("/")
        self._shelf = Shelf(files, f"{self._folder}/fcm-checkpoint")
        values = asdict(replace(settings, warm_start=None))
        self._settings = {name: values[name] for name in values if name not in _FREE_TO_CHANGE}
        self._settings["warm_start"] = warm_id
        facts = json.dumps([survey.features, survey.rows, survey.checksum])
        self._data = hashlib.sha256(facts.encode()).hexdigest()

    def load(self) -> tuple[Draft, str] | None:
        """The draft to resume from, and the reason for its scaling."""
        saved = self._shelf.get()
        if saved is None:
            return None
        options = Settings.options()
        changed = [
            options[name].param
            for name, value in self._settings.items()
            if saved["settings"].get(name) != value
        ]
        if changed or saved["data"] != self._data:
            source = f"other settings ({listing(changed)})" if changed else "other data"
            raise ModelError(
                f"The checkpoint in {redact(self._folder)} is from a fit with {source}. "
                "Delete it, or choose another checkpointDir."
            )
        parts = decode(saved["draft"])
        gaps = parts.pop("gaps")
        return Draft(**parts, separation=None if gaps is None else Separation(gaps)), saved[
            "scaling"
        ]

    def save(self, scaling_reason: str, draft: Draft) -> None:
        names = ("variant", "state", "m_reason", "keeps_order", "history")
        parts = {name: getattr(draft, name) for name in names}
        parts["gaps"] = draft.separation and draft.separation.gaps
        identity = {"settings": self._settings, "data": self._data}
        self._shelf.put({**identity, "scaling": scaling_reason, "draft": encode(parts)})

    def clear(self) -> None:
        self._shelf.clear()
