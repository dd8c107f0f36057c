"""The parent of an embedded Spark's Python workers: pyspark's own, started faster.

Spark puts its zip of pyspark first on a worker's path. A zip holds no bytecode, so each worker
compiles pyspark anew, and each task reads the index of every zip and jar on the path again.
An embedded Spark runs on the driver's Python, which has the same pyspark as plain files.
What every worker would import is imported here, once, before they are forked.
"""

import gc
import runpy
import sys
from importlib import import_module

if __name__ == "__main__":
    sys.path[:] = [entry for entry in sys.path if not entry.endswith((".jar", "pyspark.zip"))]
    for entry in set(sys.path_importer_cache) - set(sys.path):
        del sys.path_importer_cache[entry]
    for module in ("pandas", "pyarrow.compute", "pyspark.worker", "spark_fcm.spark.scoring"):
        import_module(module)
    gc.freeze()  # a worker collects all garbage after each task, and would walk these each time
    runpy.run_module("pyspark.daemon", run_name="__main__")
