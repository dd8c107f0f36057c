import pytest
from pyspark.ml.linalg import Vectors
from reference import IRIS

from spark_fcm import FuzzyCMeans


@pytest.mark.parametrize("features", ["vector", "array"])
def test_a_parquet_table_with_a_vector_column_is_scored(spark, tmp_path, features):
    rows = [(Vectors.dense(row), row) for row in IRIS.tolist()]
    spark.createDataFrame(rows, ["vector", "array"]).write.parquet(str(tmp_path / "table"))
    df = spark.read.parquet(str(tmp_path / "table"))
    scored = FuzzyCMeans(k=3, featuresCol=features).fit(df).transform(df)
    assert scored.columns == ["vector", "array", "prediction", "membership"]
    labels = [row.prediction for row in scored.collect()]
    assert [labels.count(cluster) for cluster in range(3)] == [50, 60, 40]
