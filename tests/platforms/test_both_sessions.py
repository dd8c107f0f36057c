"""What must work alike on classic Spark and under Spark Connect: storage and streams."""

import os
import traceback

import pyspark
import pytest
import reference
from platforms import servers, tables
from platforms.tables import DISTRIBUTED, X, assert_scores, fitted_stage

from spark_fcm import FuzzyCMeans, FuzzyCMeansModel, ModelError, load_predictor
from spark_fcm.spark.dataset import SparkDataset
from spark_fcm.spark.shipping import is_connect

pytestmark = pytest.mark.jvm


@pytest.fixture(params=["spark", "connect"])
def session(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="module")
def model():
    return fitted_stage()


@pytest.fixture
def df(session, tmp_path_factory):
    return session.read.parquet(tables.write(tmp_path_factory.mktemp("rows"), files=1))


@pytest.fixture
def lake(session, tmp_path):
    """The URI of tmp_path on a viewfs mount."""
    return servers.mount(session.conf.set, tmp_path)


def test_a_model_at_a_uri_is_replaced_and_opens_anywhere(model, lake, tmp_path):
    other, uri = fitted_stage(X[:300]), f"{lake}/model [1]"
    other.save(uri)
    with pytest.raises(FileExistsError, match="overwrite"):
        model.save(uri)
    model.write().overwrite().save(uri)
    loaded = FuzzyCMeansModel.load(uri)
    assert (loaded.id, loaded.uid, loaded.summary) == (model.id, model.uid, model.summary)
    assert load_predictor(tmp_path / "model [1]").id == model.id


def test_a_torn_file_at_a_uri(session, model, lake, tmp_path):
    """The mount keeps a checksum beside each file, as HDFS does."""
    if is_connect(session) and pyspark.__version__ < "4":
        pytest.skip("this client is not told why a read failed, so the load raises OSError")
    model.save(f"{lake}/model")
    [file] = tmp_path.glob("model/data/*/part-*")
    torn = tmp_path / "model/data/fcm-b"
    torn.mkdir()
    for whole in file.parent.iterdir():
        (torn / whole.name).write_bytes(whole.read_bytes())
    os.truncate(torn / file.name, 700)
    assert FuzzyCMeansModel.load(f"{lake}/model").id == model.id

    os.truncate(file, 700)
    with pytest.raises(ModelError, match="truncated or damaged"):
        FuzzyCMeansModel.load(f"{lake}/model")


def test_other_files_at_a_uri_are_left_alone(model, lake, tmp_path):
    (tmp_path / "mine/deep").mkdir(parents=True)
    (tmp_path / "mine/deep/notes.txt").write_text("mine")
    with pytest.raises(FileExistsError, match="not saved by spark_fcm"):
        model.write().overwrite().save(f"{lake}/mine")
    assert [path.name for path in (tmp_path / "mine").rglob("*")] == ["deep", "notes.txt"]


def test_an_interrupted_fit_resumes_from_a_uri(df, lake, tmp_path, monkeypatch):
    start = X[:3] + 0.1
    settings = {"solver": "classic", "maxIter": 4, "initialCenters": start}
    estimator = FuzzyCMeans(**DISTRIBUTED, **settings, checkpointDir=f"{lake}/checkpoints")
    passes, reduce = [], SparkDataset.reduce

    def interrupted(self, *args):
        passes.append(1)
        if len(passes) == 4:
            raise KeyboardInterrupt
        return reduce(self, *args)

    monkeypatch.setattr(SparkDataset, "reduce", interrupted)
    with pytest.raises(KeyboardInterrupt):
        estimator.fit(df)
    summary = estimator.fit(df).summary
    assert len(passes) <= 4 + 3  # from the start, it would take 6
    fourth = reference.solve(X, start, steps=4)[0]
    assert summary.trainingCost == pytest.approx(reference.step(X, fourth)[1], rel=1e-9)
    assert not any(file.stat().st_size for file in tmp_path.rglob("part-*"))


@pytest.mark.parametrize(
    "uri", ["nofs://me:hunter2@box/m", "viewfs://me:hunter2@none/m?sig=hunter2"]
)
def test_no_error_shows_the_secret_of_a_uri(session, model, uri):
    """Neither URI names a place: one has no file system, the other no mount table."""
    for attempt in (model.save, FuzzyCMeansModel.load):
        with pytest.raises(OSError, match=r"Spark failed at \w+://\*\*\*@") as raised:
            attempt(uri)
        assert "hunter2" not in "".join(traceback.format_exception(raised.value))
        assert "\n" not in str(raised.value)


def test_a_stream_is_scored_as_it_grows(session, model, tmp_path):
    arriving = tables.write(tmp_path / "in", X[:100], files=1)
    stream = session.readStream.schema(session.read.parquet(arriving).schema).parquet(arriving)
    writer = model.transform(stream).writeStream.option("checkpointLocation", f"{tmp_path}/at")
    query = writer.format("parquet").start(f"{tmp_path}/out")
    try:
        query.processAllAvailable()
        tables.write(tmp_path / "next", X[:200], files=2)
        (tmp_path / "next/001.parquet").rename(tmp_path / "in/001.parquet")
        query.processAllAvailable()
    finally:
        query.stop()
    assert_scores(session.read.parquet(f"{tmp_path}/out"), model, X[:200])
