"""Which files a path, glob or URI stands for, their format, and their first bytes."""

import bz2
import gzip
import os
import re
import zlib
from dataclasses import dataclass
from pathlib import PurePosixPath
from urllib.parse import unquote, urlsplit

from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame, DataFrameReader, SparkSession
from pyspark.sql.types import StringType, StructField, StructType

from spark_fcm.core.errors import DataError, listing
from spark_fcm.core.secrets import redact
from spark_fcm.spark.shipping import is_connect

HEAD_BYTES = 2**20  # a file within this is checked on the driver, without a Spark job
_HEAD_LINES = 200  # read however long they are, up to 64 times HEAD_BYTES

_FORMATS = {
    "csv": (".csv", ".tsv", ".tab", ".psv"),
    "json": (".json", ".jsonl", ".ndjson"),
    "parquet": (".parquet", ".parq", ".pq"),
    "orc": (".orc",),
    "avro": (".avro",),
    "xml": (".xml",),
}
_BY_SUFFIX = {suffix: name for name, suffixes in _FORMATS.items() for suffix in suffixes}
_BY_START = {b"PAR1": "parquet", b"ORC\x11": "orc", b"ORC\n": "orc", b"Obj\x01": "avro"}
_NO_TABLE = {
    b"PK\x03\x04": "is a zip archive or a workbook. Unpack it, or save it as CSV",
    b"\xd0\xcf\x11\xe0": "is a workbook. Save it as CSV",
    b"\x1f\x8b": "is compressed with gzip. Give it a name that ends in .gz",
}
_COMPRESSED = (".gz", ".bz2", ".zst", ".snappy", ".lz4", ".deflate")


@dataclass(frozen=True)
class Head:
    """The start of a file, decompressed and cut at a line end. `whole` if nothing follows."""

    data: bytes
    whole: bool


@dataclass(frozen=True)
class Files:
    """The files of one input. `partitions` are the columns that their folders' names give."""

    spark: SparkSession
    source: str
    path: str
    options: dict[str, str]
    uris: list[str]
    partitions: StructType

    @property
    def name(self) -> str:
        return redact(self.source)

    def reader(self) -> DataFrameReader:
        return self.spark.read.options(**self.options)

    def load(self, format: str, defaults: dict[str, str]) -> DataFrame:
        """The files in a format that has a schema, with the partition columns as listed."""
        reader = self.spark.read.format(format).options(**{**defaults, **self.options})
        frame = reader.load(self.path)
        if not (listed := {field.name: field for field in self.partitions}):
            return frame
        schema = StructType([listed.get(field.name, field) for field in frame.schema])
        return frame if schema == frame.schema else reader.schema(schema).load(self.path)

    def head(self) -> Head:
        """The head of the first file that holds anything."""
        for uri in self.uris:
            head = _open_head(uri) if self._is_here(uri) else _spark_head(self, uri)
            for start, problem in _NO_TABLE.items():
                if head.data.startswith(start):
                    raise DataError(f"{self.name} {problem}.")
            if head.data.strip():
                return head
        raise DataError(f"{self.name} is empty.")

    def format(self) -> str:
        """The format that the names show, or else the first bytes."""
        suffixes = {_suffix(uri) for uri in self.uris}
        formats = {_BY_SUFFIX.get(suffix) for suffix in suffixes}
        if len(formats) > 1:
            raise DataError(
                f"{self.name} holds several kinds of file ({listing(sorted(suffixes))}). "
                "Pick one with a pattern such as 'folder/*.csv', or give --format."
            )
        if named := formats.pop():
            return "delta" if named == "parquet" and self._has_delta_log() else named
        data = self.head().data
        if re.match(rb'(\xef\xbb\xbf)?[\s\[]*\{\s*"', data):
            return "json"
        return _BY_START.get(data[:4], "csv")

    def _has_delta_log(self) -> bool:
        # Read as plain Parquet, a Delta table would bring back its deleted rows.
        if _is_one_file(self.source, self.uris):
            return False
        try:
            log = f"{self.path.rstrip('/')}/_delta_log/*.json"
            return bool(_listed(self.reader(), log).inputFiles())
        except AnalysisException:
            return False

    def _is_here(self, uri: str) -> bool:
        # Under Spark Connect, file: means the server's disk.
        ours = PurePosixPath(uri).suffix.lower() not in _COMPRESSED[2:]
        return uri.startswith("file:") and ours and not is_connect(self.spark)


def find_files(spark: SparkSession, source: str, options: dict[str, str]) -> Files:
    """List the files through Spark, which knows every file system. No file is opened."""
    path = _literal(source) if os.path.exists(source) else source
    try:
        frame = _listed(spark.read.options(**options), path)
    except AnalysisException as error:
        if "PATH_NOT_FOUND" not in str(error):
            raise
        raise DataError(f"There is no file or folder {redact(source)}.") from None
    uris = sorted(frame.inputFiles())
    partitions = frame.schema.fields[1:]
    if not _is_one_file(source, uris) and "recursivefilelookup" not in options:
        # Spark passes over subfolders that are not partitions, without a word.
        deep = {**options, "recursivefilelookup": "true"}
        every = sorted(_listed(spark.read.options(**deep), path).inputFiles())
        if outside := sorted(set(every) - set(uris)):
            if partitions:
                raise DataError(
                    f"{redact(source)} is partitioned, but {redact(unquote(outside[0]))} lies "
                    "outside the partitions. Move it, or pick the files with a pattern."
                )
            uris, options = every, deep
    if not uris:
        raise DataError(
            f"{redact(source)} is empty, or holds only files whose names start with '_' or '.', "
            "which Spark does not read."
        )
    for uri in uris:
        if uri.startswith("file:") and ":" in PurePosixPath(unquote(uri)).name:
            raise DataError(f"Spark cannot open {unquote(uri)}: its name has a colon. Rename it.")
    fields = [_keeping_zeros(field, uris) for field in partitions]
    return Files(spark, source, path, options, uris, StructType(fields))


def _is_one_file(source: str, uris: list[str]) -> bool:
    return len(uris) == 1 and PurePosixPath(unquote(uris[0])).name == PurePosixPath(source).name


def _listed(reader: DataFrameReader, path: str) -> DataFrame:
    return reader.format("text").schema("`(line)` string").load(path)


def _literal(path: str) -> str:
    return re.sub(r"([*?\[\]{}\\])", r"\\\1", path)


def _suffix(uri: str) -> str:
    path = PurePosixPath(uri.lower())
    return (path.with_suffix("") if path.suffix in _COMPRESSED else path).suffix


def _keeping_zeros(field: StructField, uris: list[str]) -> StructField:
    padded = re.compile(rf"/{re.escape(field.name)}=0\d+/")
    if any(padded.search(unquote(uri)) for uri in uris):
        return StructField(field.name, StringType())
    return field


def _open_head(uri: str) -> Head:
    path = unquote(urlsplit(uri).path)
    opener = {".gz": gzip.open, ".bz2": bz2.open}.get(PurePosixPath(path).suffix.lower(), open)
    try:
        with opener(path, "rb") as file:  # type: ignore[operator]
            data = file.read(HEAD_BYTES)
            while _line_ends(data) < _HEAD_LINES and len(data) < 64 * HEAD_BYTES:
                if not (more := file.read(len(data))):
                    break
                data += more
            whole = not file.read(1)
    except (OSError, EOFError, zlib.error) as error:
        raise DataError(f"Could not read {path}: {error}.") from None
    return Head(data if whole else data[: data.rfind(b"\n") + 1 or len(data)], whole)


def _line_ends(data: bytes) -> int:
    return max(data.count(b"\n"), data.count(b"\r"))


def _spark_head(files: Files, uri: str) -> Head:
    # The text source does not decode, so a cast gives back the bytes in any encoding.
    reader = files.spark.read.options(**{**files.options, "linesep": "\n", "encoding": "UTF-8"})
    frame = reader.text(_literal(unquote(uri))).selectExpr("cast(value as binary)")
    wanted = _HEAD_LINES
    lines = frame.take(wanted)
    if len(lines) == wanted and (size := sum(len(line[0]) + 1 for line in lines)) < HEAD_BYTES:
        wanted = wanted * HEAD_BYTES // size
        lines = frame.take(wanted)
    whole = len(lines) < wanted
    return Head(b"\n".join(line[0] for line in lines) + (b"" if whole else b"\n"), whole)
