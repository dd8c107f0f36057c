"""SQL text that holds nothing of the user's, whatever their names and values are.

One selectExpr plans thousands of columns in a moment, where Column objects cost several calls to
Java each. But Spark expands ${...} in SQL text, even inside quotes.
"""

from collections.abc import Sequence

from pyspark.sql import DataFrame


def literal(text: str) -> str:
    return f"cast(x'{text.encode().hex()}' as string)"


def rewritten(frame: DataFrame, columns: Sequence[tuple[str, str, str]]) -> DataFrame:
    """A frame of `columns`, each a new name, an old name, and SQL with {0} for the old column."""
    names = frame.columns
    cells = {name: f"_{position}" for position, name in enumerate(names)}
    values = [f"{sql.format(cells[old])} as _{i}_" for i, (_, old, sql) in enumerate(columns)]
    plain = frame.toDF(*(f"_{position}" for position in range(len(names))))
    return plain.selectExpr(*values).toDF(*(new for new, _, _ in columns))
