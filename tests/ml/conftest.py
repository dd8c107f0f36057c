import pytest
from ml.frames import EXACT, X, frame

from spark_fcm import FuzzyCMeans


@pytest.fixture(scope="session")
def blobs(spark):
    return frame(spark, id=range(len(X)))


@pytest.fixture(scope="session")
def model(blobs):
    """Shared: copy it before changing it."""
    return FuzzyCMeans(**EXACT).fit(blobs)
