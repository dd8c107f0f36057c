import numpy as np
import pytest
from numpy.testing import assert_array_equal

from spark_fcm.spark import merging
from spark_fcm.spark.jobs import running_jobs


@pytest.mark.parametrize(("room", "width"), [(2**26, 10), (500, 10), (2**26, 1_200_000)])
def test_partials_of_any_size_are_all_gathered(spark, monkeypatch, room, width):
    def counted(batches):
        return {"rows": np.full(width, sum(map(len, batches)))}

    monkeypatch.setattr(merging, "MERGE_BYTES", room)
    with running_jobs(spark):
        partials = merging.map_partitions(spark.range(100, numPartitions=5), counted).cache()
        sums, count = merging.gather(partials)
        partials.unpersist()
    assert count == 5
    assert_array_equal(sums["rows"], np.full(width, 100))
