# Databricks notebook source
# MAGIC %md
# MAGIC # Customer segments with Fuzzy C-Means
# MAGIC Each customer gets a membership in every segment. The notebook uses no RDD, cache or JVM
# MAGIC call, which serverless compute and standard access mode forbid.
# MAGIC
# MAGIC Upload the wheel to a volume, and put its path in the next cell.

# COMMAND ----------

# MAGIC %pip install /Volumes/main/default/fcm/spark_fcm-0.1.2-py3-none-any.whl

# COMMAND ----------

# ruff: noqa: F821  (Databricks provides spark, dbutils and display)
from pyspark.sql import functions as F

from spark_fcm import FuzzyClusteringEvaluator, FuzzyCMeans, FuzzyCMeansModel, select_k

dbutils.widgets.text("folder", "/Volumes/main/default/fcm", "Folder for the model")
dbutils.widgets.text("table", "main.default.customer_segments", "Table for the memberships")
model_path = dbutils.widgets.get("folder") + "/customers/model"

# COMMAND ----------

# MAGIC %md
# MAGIC ## The customers
# MAGIC These are made up, in three kinds. Put `spark.table(...)` here for your own.

# COMMAND ----------


def around(values, seed):
    typical = F.get(F.lit(values), (F.col("customer_id") % 3).cast("int"))
    return typical * F.exp(0.25 * F.randn(seed))


customers = spark.range(6000).select(F.col("id").alias("customer_id"))
customers = customers.withColumns(
    {
        "recency": around([10, 40, 200], seed=1),
        "frequency": around([40, 10, 2], seed=2),
        "spend": around([5000, 300, 900], seed=3),
    }
)

# COMMAND ----------

# MAGIC %md
# MAGIC ## Choose k and fit
# MAGIC All three columns are skewed and differ in scale, so the fit takes logs and z-scores.
# MAGIC The centres come back in the columns' own units.

# COMMAND ----------

features = ["recency", "frequency", "spend"]
estimator = FuzzyCMeans(featuresCols=features, logCols=features, standardize=True)
selection = select_k(estimator, customers, range(2, 6))
model = selection.best_model
display(model.to_table().to_pandas())

# COMMAND ----------

# MAGIC %md
# MAGIC ## Who is in each segment

# COMMAND ----------

profile = model.profile(customers)
display(profile.to_pandas())

# COMMAND ----------

# MAGIC %md
# MAGIC ## Score, and keep the results

# COMMAND ----------

scored = model.transform(customers)
silhouette = FuzzyClusteringEvaluator().evaluate(scored)
print(f"Fuzzy silhouette: {silhouette:.2f}")

scored.write.mode("overwrite").saveAsTable(dbutils.widgets.get("table"))
model.write().overwrite().save(model_path)

# COMMAND ----------

# MAGIC %md
# MAGIC ## Next month
# MAGIC A warm start continues from the saved model, so that segment 2 still means the same.

# COMMAND ----------

later = customers.withColumn("spend", F.col("spend") * 1.1)
refitted = FuzzyCMeans(warmStart=FuzzyCMeansModel.load(model_path)).fit(later)
display(refitted.to_table().to_pandas())
