"""A catalog table that is changed only if it bears this product's mark."""

import re
from typing import ClassVar

from pyspark.sql import SparkSession

from spark_fcm.core.errors import SettingsError

_PROPERTY = "spark_fcm.output"


class MarkedTable:
    holds: ClassVar[str]

    def __init__(self, spark: SparkSession, name: str):
        self.spark, self.name = spark, name.removeprefix("table:").replace("`", "")
        if not re.fullmatch(r"[\w-]+(\.[\w-]+){0,2}", self.name):
            raise SettingsError(f"{name!r} is not a table's name, as in sales.segments.")
        self._table = self._quoted()

    def _quoted(self, suffix: str = "") -> str:
        return ".".join(f"`{part}`" for part in (self.name + suffix).split("."))

    def _is_there(self) -> bool:
        return self.spark.catalog.tableExists(self._table)

    def _mark(self, table: str) -> None:
        self.spark.sql(f"ALTER TABLE {table} SET TBLPROPERTIES ('{_PROPERTY}' = '{self.holds}')")

    def _is_marked(self) -> bool:
        properties = self.spark.sql(f"SHOW TBLPROPERTIES {self._table}").collect()
        return (_PROPERTY, self.holds) in map(tuple, properties)

    def claim(self, replaceable: bool) -> None:
        """Refuse a table that this run may not write, before any work is spent on it."""
        if not self._is_there():
            return
        if not self._is_marked():
            raise SettingsError(
                f"Table {self.name} was not written by a spark-fcm job for its {self.holds}, so it "
                "will not be changed. Choose another name."
            )
        if not replaceable:
            raise SettingsError(f"Table {self.name} already exists. Add --overwrite to replace it.")
