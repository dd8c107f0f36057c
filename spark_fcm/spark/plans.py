"""What a DataFrame's plan tells, before any of it runs. A vendor's Spark may hide its plans."""

import re
from typing import Any

from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame

from spark_fcm.spark.scratch import shared_folder
from spark_fcm.spark.shipping import is_connect

FILE = "_metadata.file_path"

# The whole of a formatted plan that takes all rows of some files, and computes nothing.
_PLAIN_SCAN = re.compile(
    r"""==[ ]Physical[ ]Plan[ ]==\n(?:[ *+-]*(?:Project|ColumnarToRow)[ ]\(\d\)\n)*
    [ *+-]*Scan[ ]parquet[ ].*\n+
    \(1\)[ ]Scan[ ]parquet[ ].*\nOutput[ ].*\nBatched:[ ].*\n
    Location:[ ]InMemoryFileIndex[ ]\[file:.*\n(?:PartitionFilters:[ ].*\n)?
    ReadSchema:[ ]struct(?P<stored>.*)\n+
    (?:\(\d\)[ ](?:Project|ColumnarToRow).*\n(?:Output[ ](?!.*[ ]AS[ ]).*\n)?Input[ ].*\n+)*""",
    re.VERBOSE,
)


def is_plain_parquet(df: DataFrame, names: list[str]) -> bool:
    """Whether these columns are those of Parquet files on a mounted disk, just as they lie there.

    A cache, a filter on rows, a computed or renamed column and a Delta table all say no.
    """
    try:
        if not _is_cheap_to_plan(df):
            return False
        others = set(df.columns).difference(names)
        scan = _PLAIN_SCAN.fullmatch(_explained(df.drop(*others).select("*")))
    except Exception:
        return False
    return scan is not None and set(re.findall("([^<,:]*):", scan["stored"])).issuperset(names)


def _is_cheap_to_plan(df: Any) -> bool:
    """Planning the scan of a Delta table runs jobs, and a remote server is a round trip away."""
    if is_connect(df.sparkSession):
        return shared_folder(df.sparkSession) is not None
    sources = df._jdf.logicalPlan().collectLeaves()
    index = sources.head().relation().location()
    return sources.size() == 1 and index.getClass().getSimpleName() == "InMemoryFileIndex"


def _explained(df: Any) -> str:
    """What `explain` would print."""
    if is_connect(df.sparkSession):
        return df._explain_string(mode="formatted")
    return df.sparkSession._jvm.PythonSQLUtils.explainString(df._jdf.queryExecution(), "formatted")


def knows_its_file(df: DataFrame) -> bool:
    """After a union or an aggregation, a row has no one file. A stored column may name another."""
    if "_metadata" in map(str.lower, df.columns):
        return False
    try:
        if is_connect(df.sparkSession):
            return bool(df.select(FILE).columns)
        return df[FILE] is not None  # a select that fails would log a stack trace here
    except AnalysisException:
        return False


def is_observed(df: Any) -> bool:
    """Whether `observe` was called on the way to this classic DataFrame."""
    return "CollectMetrics" in df._jdf.logicalPlan().toString()


def may_call_python(df: Any) -> bool:
    try:
        python = df.sparkSession._jvm.org.apache.spark.sql.catalyst.trees.TreePattern.PYTHON_UDF()
        return df._jdf.logicalPlan().containsPattern(python)
    except Exception:
        return True
