"""Saving and loading stages. PySpark's own writer can't overwrite under Spark Connect."""

import time
from typing import Any, ClassVar, Generic, Self, TypeVar

import pyspark
from pyspark.ml.util import MLReadable, MLReader, MLWritable, MLWriter

import spark_fcm
from spark_fcm.core import saved
from spark_fcm.core.codec import decode, encode
from spark_fcm.core.errors import ModelError
from spark_fcm.core.secrets import redact
from spark_fcm.core.storage import Files
from spark_fcm.ml.params import DeclaredParams
from spark_fcm.spark.files import files_of

_PATHS = ("warmStart", "checkpointDir")


class SavedStage(DeclaredParams, MLReadable, MLWritable):
    """A stage that is saved as its Params and its `content`."""

    public_name: ClassVar[str]
    """Its name in `spark_fcm`. Pipelines load a stage by it, so it is part of the format."""

    def content(self) -> Any:
        """What is saved beside the Params, for `core.codec`."""
        return None

    def restore(self, content: Any) -> None:
        """Take back what `content` gave."""

    def write(self) -> "StageWriter":
        return StageWriter(self)

    @classmethod
    def read(cls) -> MLReader[Self]:
        return StageReader(cls)


S = TypeVar("S", bound=SavedStage)


class StageWriter(MLWriter):
    def __init__(self, stage: SavedStage) -> None:
        super().__init__()
        self._stage = stage

    def save(self, path: str) -> None:
        self.save_through(files_of(self.sparkSession), str(path))

    def save_through(self, files: Files, path: str) -> None:
        stage, params = self._stage, self._stage.given()
        for name in set(_PATHS) & set(params):
            if isinstance(value := params.pop(name), str):
                params[name] = redact(value)
        metadata = {
            "class": f"spark_fcm.{stage.public_name}",
            "timestamp": round(time.time() * 1000),
            "sparkVersion": pyspark.__version__,
            "spark_fcm": spark_fcm.__version__,
            "uid": stage.uid,
            "paramMap": params,
            "defaultParamMap": {},
        }
        saved.save(files, path, metadata, encode(stage.content()), self.shouldOverwrite)


class StageReader(MLReader[S], Generic[S]):
    def __init__(self, expected: type[S]) -> None:
        super().__init__()
        self._expected = expected

    def load(self, path: str) -> S:
        return self.load_through(files_of(self.sparkSession), str(path))

    def load_through(self, files: Files, path: str) -> S:
        metadata, content = saved.load(files, path)
        name = metadata["class"].removeprefix("spark_fcm.")
        kind = getattr(spark_fcm, name) if name in spark_fcm.__all__ else None
        if kind is not None and getattr(self._expected, "public_name", None) == name:
            kind = self._expected  # a user's subclass
        if not (isinstance(kind, type) and issubclass(kind, self._expected)):
            raise ModelError(
                f"{redact(str(path))} holds a {name}, not a {self._expected.__name__}."
            )
        stage = kind()
        stage._resetUid(metadata["uid"])
        stage.setParams(**metadata["paramMap"])
        stage.restore(decode(content))
        return stage
