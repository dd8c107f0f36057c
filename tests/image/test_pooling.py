import numpy as np

from spark_fcm.core.rows import Rows
from spark_fcm.image import folders


def test_pooling_many_images_keeps_every_count_in_fewer_rows(monkeypatch):
    monkeypatch.setattr(folders, "_POOL_CELLS", 400)
    rng = np.random.default_rng(0)
    images = [
        Rows(rng.integers(span, size=(n, 2)).astype(float), rng.integers(1, 9, n).astype(float))
        for span, n in [(3, 60)] * 9 + [(3, 0), (99, 150)] + [(99, 80)] * 4 + [(3, 60)]
    ]
    pooled, whole = Rows.join(list(folders._pooled(images))), Rows.join(images)
    assert len(pooled) < 0.6 * len(whole)
    np.testing.assert_array_equal(pooled.distinct().x, whole.distinct().x)
    np.testing.assert_array_equal(pooled.distinct().w, whole.distinct().w)
