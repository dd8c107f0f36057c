"""A saved model as a catalog table: a partition for each of its folders, a row for each line."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

from spark_fcm.cli.output.marked import MarkedTable

if TYPE_CHECKING:
    from spark_fcm.ml.model import BaseModel


class ModelTable(MarkedTable):
    """It serves as `core.storage.Files`, so a save that is cut short leaves a whole model."""

    holds = "model"

    def save(self, model: "BaseModel") -> None:
        if not self._is_there():
            empty = self.spark.range(0).selectExpr("'' AS line", "'' AS folder")
            empty.write.partitionBy("folder").saveAsTable(self._table)  # in the catalog's format
            self._mark(self._table)
        writer: Any = model.write().overwrite()
        writer.save_through(self, f"table:{self.name}")

    def load(self) -> "BaseModel":
        from spark_fcm.ml.model import BaseModel

        reader: Any = BaseModel.read()
        return reader.load_through(self, f"table:{self.name}")

    def read(self, folder: str) -> list[str]:
        return [line for line, at in self._rows if at == _partition(folder)]

    def exists(self, path: str) -> bool:
        return any(at.startswith(_partition(path)) for _, at in self._rows)

    def write(self, folder: str, lines: list[str]) -> None:
        frame = self.spark.createDataFrame([(line,) for line in lines], "line string").coalesce(1)
        partition = f"PARTITION (folder = '{_partition(folder)}')"
        self.spark.sql(f"INSERT OVERWRITE {self._table} {partition} SELECT * FROM {{f}}", f=frame)
        self.__dict__.pop("_rows", None)

    def remove(self, folder: str) -> None:
        self.write(folder, [])

    @cached_property
    def _rows(self) -> list[Any]:
        if not (self._is_there() and self._is_marked()):
            return []
        return self.spark.table(self._table).select("line", "folder").collect()


def _partition(folder: str) -> str:
    """table:NAME/data/a is the partition data.a."""
    return ".".join(folder.split("/")[1:])
