"""CSV that a spreadsheet opens safely."""

from pyspark.ml.functions import vector_to_array
from pyspark.ml.linalg import VectorUDT
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from spark_fcm.cli.output.cells import FORMULA, as_text
from spark_fcm.spark.names import column

# RFC 4180, with text written exactly as it is. `multiLine` is for reading it back.
CSV_OPTIONS = {
    "header": "true",
    "escape": '"',
    "multiLine": "true",
    "ignoreLeadingWhiteSpace": "false",
    "ignoreTrailingWhiteSpace": "false",
}


def for_csv(frame: DataFrame, partitions: list[str]) -> DataFrame:
    """Nested values as JSON, and an apostrophe before a formula."""
    columns = []
    for field in frame.schema:
        name, value = field.name, column(field.name)
        if name in partitions:  # these go into folder names, not cells
            columns.append(value)
        else:
            columns.append(_cell(value, field.dataType).alias(as_text(name)))
    return frame.select(columns)


def _cell(value: Column, kind: T.DataType) -> Column:
    if isinstance(kind, VectorUDT):
        return F.when(value.isNotNull(), F.to_json(vector_to_array(value)))
    if isinstance(kind, T.ArrayType | T.MapType | T.StructType):
        return F.to_json(value)
    if isinstance(kind, T.BinaryType):
        return F.hex(value)
    if isinstance(kind, T.StringType):
        return F.regexp_replace(value, FORMULA, "'")
    return value
