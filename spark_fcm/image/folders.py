"""Many images on Spark. The executors open the files, and the driver never holds an image."""

import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession

from spark_fcm.core.dataset import block_size
from spark_fcm.core.errors import DataError
from spark_fcm.core.rows import Rows
from spark_fcm.core.sums import Sums
from spark_fcm.image.bands import Bands
from spark_fcm.image.files import Reader
from spark_fcm.image.gaps import Gaps
from spark_fcm.image.glance import Glance, common_ground, probed
from spark_fcm.image.model import ImageModel
from spark_fcm.image.prepared import Prepared
from spark_fcm.image.settings import ImageSettings
from spark_fcm.image.sources import Source
from spark_fcm.spark.columns import Columns
from spark_fcm.spark.dataset import open_dataset
from spark_fcm.spark.jobs import running_jobs
from spark_fcm.spark.merging import Batches, collect, map_partitions
from spark_fcm.spark.shipping import is_connect

log = logging.getLogger(__name__)
T = TypeVar("T")
_TASKS_ON_CONNECT = 64  # which does not tell how many cores there are
_POOL_CELLS = 2**23  # 64 MB


@dataclass(frozen=True)
class Spread:
    """Images dealt out to tasks."""

    spark: SparkSession
    sources: list[Source]
    wanted_tasks: int | None = None

    def map(self, work: Callable[[Source], T]) -> list[T]:
        """In the order of the sources."""
        with running_jobs(self.spark):
            found = collect(map_partitions(self._frame(), partial(_each, work, self.sources)))
        return [found[index] for index in range(len(self.sources))]

    def fit(self, reader: Reader, settings: ImageSettings) -> ImageModel:
        """One set of centres for the pixels of all images. One that fails is left out."""
        log.info("Reading the headers of %s images", f"{len(self.sources):,}")
        glance = partial(Glance.of, reader, settings, probed(self.sources, settings))
        bands, gaps = common_ground(self.map(glance), settings.k)
        decode = partial(
            _pixel_batches, partial(_rows, reader, settings, bands, gaps), self.sources
        )
        frame = self._frame().mapInArrow(decode, "pixel array<double>, count double")
        log.info("Fitting the shared centres")
        columns = Columns.of(frame, ["pixel"], "count")
        with open_dataset(frame, columns, settings.for_solver()) as data:
            survey = data.survey
            if survey.is_complete and (count := len(survey.sample.rows.distinct())) < settings.k:
                raise DataError(
                    f"All images together have fewer distinct values ({count}) than k={settings.k}."
                )
            return ImageModel.fit(data, bands, settings, gaps)

    def _frame(self) -> DataFrame:
        """The number of each image."""
        spark, count = self.spark, len(self.sources)
        usual = (
            _TASKS_ON_CONNECT if is_connect(spark) else 4 * spark.sparkContext.defaultParallelism
        )
        return spark.range(count, numPartitions=min(self.wanted_tasks or usual, count))


def _numbers(batches: Batches) -> Iterator[int]:
    return (number for batch in batches for number in batch.column(0).to_pylist())


def _each(work: Callable[[Source], T], sources: list[Source], batches: Batches) -> Sums:
    return {number: work(sources[number]) for number in _numbers(batches)}


def _rows(
    reader: Reader,
    settings: ImageSettings,
    bands: Bands,
    gaps: Gaps | None,
    sources: Iterable[Source],
) -> Iterator[Rows]:
    for source in sources:
        with suppress(DataError, MemoryError):  # it fails again, and is named, when it is labelled
            yield Prepared.of(reader.read(source)[1], settings, bands, gaps).training


def _pooled(images: Iterable[Rows]) -> Iterator[Rows]:
    """Images share most of their values. Clean 8-bit grey ones add up to a single histogram."""
    held: list[Rows] = []
    cells = 0
    for rows in images:
        if rows.x.size > _POOL_CELLS // 2:
            yield rows
            continue
        held.append(rows)
        cells += rows.x.size
        if cells > _POOL_CELLS:
            held = [_merged(held)]
            if held[0].x.size > _POOL_CELLS // 2:
                yield held.pop()
            cells = sum(each.x.size for each in held)
    if held:
        yield _merged(held)


def _merged(parts: list[Rows]) -> Rows:
    """Arrow's hashing is many times faster at this size than the sort in `Rows.distinct`."""
    rows = Rows.join(parts)
    names = [str(index) for index in range(rows.x.shape[1])]
    table = pa.table([*rows.x.T, rows.w], [*names, "w"])
    sums = table.group_by(names, use_threads=False).aggregate([("w", "sum")])
    return Rows(np.column_stack([sums[name] for name in names]), sums["w_sum"].to_numpy())


def _pixel_batches(
    decode: Callable[[Iterable[Source]], Iterator[Rows]], sources: list[Source], batches: Batches
) -> Iterator[pa.RecordBatch]:
    for rows in _pooled(decode(sources[number] for number in _numbers(batches))):
        width = rows.x.shape[1]
        for block in rows.blocks(block_size(width)):
            starts = np.arange(0, block.x.size + 1, width, dtype=np.int32)
            pixels = pa.ListArray.from_arrays(starts, block.x.ravel())
            yield pa.RecordBatch.from_arrays([pixels, pa.array(block.weights)], ["pixel", "count"])
