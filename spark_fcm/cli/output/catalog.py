"""Memberships as a catalog table."""

import operator
from functools import reduce

from pyspark.sql import DataFrame, SparkSession

from spark_fcm.cli.output.marked import MarkedTable
from spark_fcm.cli.output.rows import Rows
from spark_fcm.cli.output.settings import PLAIN_FORMATS, TRANSACTIONAL_FORMATS
from spark_fcm.spark.names import column

_OVERWRITE_MODE = "spark.sql.sources.partitionOverwriteMode"


class CatalogTable(MarkedTable):
    """Spark's own overwrite drops a table first, so rows are staged in a table beside it."""

    holds = "memberships"

    def __init__(self, spark: SparkSession, name: str):
        super().__init__(spark, name)
        self._new, self._old = self._quoted("_spark_fcm_new"), self._quoted("_spark_fcm_old")

    def is_named(self, name: str) -> bool:
        """Whether another spelling, with more or fewer of its parts, means this table."""
        catalog = self.spark.catalog
        if not self._is_there():
            return False
        ours, other = catalog.getTable(self._table), catalog.getTable(name)
        return (ours.catalog, ours.namespace, ours.name) == (
            other.catalog,
            other.namespace,
            other.name,
        )

    def claim(self, replaceable: bool) -> None:
        exists = self.spark.catalog.tableExists
        if exists(self._old) and not exists(self._table):  # killed between the two renames
            self._rename(self._old, self._table)
        super().claim(replaceable)

    def write(self, rows: Rows, append: bool, overwrite: bool) -> None:
        exists = self._is_there()
        if exists and not append and self._provider() in TRANSACTIONAL_FORMATS:
            writer = rows.writer().option("overwriteSchema", "true")
            writer.mode("overwrite").saveAsTable(self._table)
            self._mark(self._table)
            return
        if exists and append:
            described = self.spark.catalog.listColumns(self._table)
            partitions = [field.name for field in described if field.isPartition]
            rows.check_layout(self.name, dict(self.spark.table(self._table).dtypes), partitions)
        try:
            rows.writer().mode("overwrite").saveAsTable(self._new)
            if exists and append:
                self._insert(rows, overwrite)
            else:
                self._replace(exists, bool(rows.partitions))
        finally:
            self.spark.sql(f"DROP TABLE IF EXISTS {self._new}")

    def _replace(self, exists: bool, partitioned: bool) -> None:
        self._mark(self._new)
        self.spark.sql(f"DROP TABLE IF EXISTS {self._old}")
        if exists:
            self._rename(self._table, self._old)
        self._rename(self._new, self._table)
        if partitioned and self._provider() in PLAIN_FORMATS:
            # Spark's in-memory catalog moves the files, but looks for each partition where it was.
            self.spark.sql(f"MSCK REPAIR TABLE {self._table} SYNC PARTITIONS")
        self.spark.sql(f"DROP TABLE IF EXISTS {self._old}")

    def _insert(self, rows: Rows, overwrite: bool) -> None:
        there = self.spark.table(self._table)
        here = self.spark.table(self._new).select(*map(column, there.columns))
        replaced = _in_partitions_of(there, here, rows.partitions)
        if not replaced.isEmpty():
            replacing = _in_partitions_of(here, there, rows.partitions)
            rows.check_repeat(f"A partition of table {self.name}", replaced, replacing, overwrite)
        if self._provider() in TRANSACTIONAL_FORMATS:
            here.writeTo(self._table).overwritePartitions()
            return
        # As an option of the writer this is ignored by some versions, which then empty the table.
        mode = self.spark.conf.get(_OVERWRITE_MODE)
        self.spark.conf.set(_OVERWRITE_MODE, "dynamic")
        try:
            here.write.insertInto(self._table, overwrite=True)
        finally:
            self.spark.conf.set(_OVERWRITE_MODE, str(mode))

    def _provider(self) -> str:
        details = self.spark.sql(f"DESCRIBE TABLE EXTENDED {self._table}").collect()
        return {row[0]: row[1] for row in details}.get("Provider", "").lower()

    def _rename(self, table: str, name: str) -> None:
        self.spark.sql(f"ALTER TABLE {table} RENAME TO {name}")


def _in_partitions_of(frame: DataFrame, other: DataFrame, partitions: list[str]) -> DataFrame:
    keys = {name: f"_spark_fcm_key{index}" for index, name in enumerate(partitions)}
    present = other.select([column(name).alias(key) for name, key in keys.items()]).distinct()
    same = (column(name).eqNullSafe(column(key)) for name, key in keys.items())
    return frame.join(present, reduce(operator.and_, same), "left_semi")
