"""The spark-fcm command, as a file for spark-submit and for Databricks jobs.

spark-submit --py-files dist/spark_fcm.zip jobs/fcm_job.py fit INPUT --k 3 --output DIR
"""

from spark_fcm.cli.main import main

# Databricks runs this file under IPython, where even SystemExit(0) marks the task as failed.
if __name__ == "__main__" and (code := main()):
    raise SystemExit(code)
