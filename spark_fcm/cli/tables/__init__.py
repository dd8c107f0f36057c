"""The job's input: files as people save them, catalog tables, and which columns to cluster on."""

from spark_fcm.cli.tables.features import Choice, choose_features
from spark_fcm.cli.tables.reading import read_table
from spark_fcm.cli.tables.settings import ReadSettings
from spark_fcm.cli.tables.table import Table

__all__ = ["Choice", "ReadSettings", "Table", "choose_features", "read_table"]
