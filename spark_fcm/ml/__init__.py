"""The pyspark.ml stages: Params, estimators, models, the evaluator and their persistence."""
