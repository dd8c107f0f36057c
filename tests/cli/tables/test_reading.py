"""Whole inputs through real Spark."""

import gzip
import json
from decimal import Decimal

import pytest
from chispa import assert_df_equality
from pyspark.ml.linalg import Vectors

from spark_fcm.cli.tables import ReadSettings, choose_features, files, read_table
from spark_fcm.core.errors import DataError, SettingsError

CLEAN = "zip,note,a.b,`c` ${x} [元]\n01234,NA,1.5,20\n90210, x ,NA,3000\n00501,é,1234.5,-7\n"
ROWS = [("01234", "NA", 1.5, 20.0), ("90210", " x ", None, 3000.0), ("00501", "é", 1234.5, -7.0)]
LONG = "n,note,a\n" + "".join(f"{i},text,{i % 7}.5\n" for i in range(200))


@pytest.fixture
def read(spark, tmp_path):
    def read(content, name="t.csv", source=None, **given):
        for path, data in (content if isinstance(content, dict) else {name: content}).items():
            (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / path).write_bytes(data if isinstance(data, bytes) else data.encode())
        return read_table(spark, str(tmp_path / (source or name)), ReadSettings.of(given))

    return read


@pytest.fixture
def large(monkeypatch):
    """Makes a few lines the head, so that Spark has to check the rest."""
    monkeypatch.setattr(files, "HEAD_BYTES", 300)
    monkeypatch.setattr(files, "_HEAD_LINES", 10)


def taken(table):
    return choose_features(table, None, [], []).taken


def rows(table):
    return [tuple(row) for row in table.with_numbers(taken(table)).collect()]


@pytest.mark.parametrize(
    ("content", "name", "given"),
    [
        ("\ufeffA title\n\n" + CLEAN.replace("\n", ",,\r\n,,,,,\r\n"), "a [1] b.CSV", {}),
        (CLEAN.replace(",", ";").replace("1234.5", "1.234,5").replace("1.5", "1,5"), "t", {}),
        (CLEAN.replace(",", "\t").replace("\t20", "\t\t20"), "t.tsv", {}),
        (gzip.compress((CLEAN + "Total,,1236,3013\n").encode()), "t.csv.gz", {}),
        (CLEAN.encode("gbk"), "t.csv", {"encoding": "gbk"}),
        (CLEAN.encode("utf-16"), "t.csv", {"encoding": "utf-16"}),
        (CLEAN.replace("NA,3", "-999,3"), "t.csv", {"missing": "-999"}),
        (CLEAN.replace(",", "||"), "t.csv", {"read_options": {"sep": "||"}}),
        ("#a,b\n" + CLEAN + "#end\n", "t.csv", {"read_options": {"comment": "#"}}),
    ],
    ids=["excel", "german", "tabs", "totals", "gbk", "utf-16", "missing", "sep", "comment"],
)
def test_a_csv_as_saved_gives_the_clean_table(read, content, name, given):
    table = read(content, name, **given)
    assert table.frame.columns == ["zip", "note", "a.b", "`c` ${x} [元]"]
    assert rows(table) == ROWS


def test_quoted_line_breaks_with_a_byte_order_mark_and_mixed_line_ends(read):
    table = read('\ufeff"a,1",b,t\n1.5,true,"x\n""y"""\r\n2.5,FALSE,z\r\n')
    assert rows(table) == [(1.5, 1.0, 'x\n"y"'), (2.5, 0.0, "z")]


def test_a_small_csv_takes_no_spark_job(spark, read):
    spark.sparkContext.setJobGroup("small-csv", "")
    table = read(CLEAN).where("`a.b` > 1")
    table.with_numbers(taken(table))
    spark.sparkContext.setLocalProperty("spark.jobGroup.id", None)
    assert not spark.sparkContext.statusTracker().getJobIdsForGroup("small-csv")


def test_a_large_csv_with_a_title_is_read_in_parallel(spark, read, large):
    spark.conf.set("spark.sql.files.maxPartitionBytes", 1000)
    try:
        table = read("Title\n" + LONG + "Total,,694\n")
        assert table.frame.rdd.getNumPartitions() > 1
        assert rows(table) == [(str(i), "text", i % 7 + 0.5) for i in range(200)]
    finally:
        spark.conf.unset("spark.sql.files.maxPartitionBytes")


@pytest.mark.parametrize(
    ("ending", "message"),
    [
        (b"200,x,oops\n", "Column 'a' has 'oops'.*--missing 'oops'.*--exclude"),
        (b"200,x\n", "has 2 cells where the table has 3: '200,x'"),
        (b",,,5\n", "has 4 cells"),
        (b"200,caf\xe9,1\n", "not UTF-8.*--encoding"),
        (b'200,"x\ny",1\n201,x,"1\n202,y,2\n', "never closed"),
    ],
)
def test_a_fault_far_down_is_found(read, large, ending, message):
    with pytest.raises(DataError, match=message):
        taken(read(LONG.encode() + ending))


def test_a_quoted_line_break_far_down(read, large):
    assert rows(read(LONG + '200,"x\ny",3\n'))[199:] == [("199", "text", 3.5), ("200", "x\ny", 3)]
    table = read("a,note\n" + "1.5,x\n" * 99 + '2.5,"Dear\nAnn, hello"\n')
    assert rows(table)[99:] == [(2.5, "Dear\nAnn, hello")]


def test_a_skipped_row_never_takes_its_twins_along(read):
    with pytest.raises(DataError, match="occurs again"):
        read("0,1\n5,3\n0,1\n", header=True)


def test_where_compares_numbers_as_numbers_and_keeps_the_text(read):
    table = read(
        "zip;day;amount;n;key\n"
        "01;2027-01-03;9,5;10;9007199254740993\n"
        "02;2027-01-03;100,25;11;9007199254740992\n"
        "03;2027-01-04;20,5;oops;5\n"
    )

    def zips(condition):
        return [row.zip for row in table.where(condition).frame.collect()]

    kept = table.where("AMOUNT > 10 and day = '2027-01-03'")
    assert kept.with_numbers(["n"]).select("zip", "amount", "n").collect() == [("02", "100,25", 11)]
    assert zips("zip like '0%' and key = 9007199254740993") == ["01"]
    assert zips("zip > 1.5 and zip < 2.4") == ["02"]
    with pytest.raises(DataError, match="'oops'"):
        table.where("n > 10")
    with pytest.raises(SettingsError, match="amuont"):
        table.where("amuont > 1")


def test_the_default_features_and_the_reasons(read):
    body = "".join(f"{i * 3},C{i},{i % 3}.5,{i % 2 == 0},,{i % 4},1,2\n" for i in range(30))
    table = read(",CUST_ID,a,flag,void,w,skip,prediction\n" + body)
    choice = choose_features(table, None, ["SKIP"], ["w", "prediction"])
    assert (choice.taken, choice.identifiers) == (["a", "flag"], ["_c0", "CUST_ID"])
    assert (choice.left["void"], choice.left["skip"]) == ("empty", "excluded")
    assert choose_features(table, ["W", "a"], [], []).taken == ["w", "a"]
    with pytest.raises(DataError, match=r"Did you mean 'flag'\? The columns are '_c0', 'CUST_ID'"):
        table.with_numbers(["flga"])
    with pytest.raises(DataError, match="'CUST_ID' holds text"):
        table.with_numbers(["CUST_ID"])
    with pytest.raises(DataError, match=r"'price' holds numbers with a unit, such as '\$5'"):
        taken(read("a,price\n1,$5\n2,$6.50\n"))


def test_a_partitioned_folder_reads_only_the_day_asked_for(read):
    days = {
        "d/day=2027-01-01/shop=01/p.csv": "a\n1.5\n",
        "d/day=2027-01-02/shop=02/p.csv": "a\n2.5\nbroken,row\n",
    }
    table = read(days, source="d")
    day = table.where("day = '2027-01-01'")
    assert [(a, str(date), shop) for a, date, shop in rows(day)] == [(1.5, "2027-01-01", "01")]
    with pytest.raises(DataError, match="broken,row"):
        taken(table)


def test_folders_and_patterns(read):
    parts = {"d/0.csv": "", "d/1.csv": "a,b\n1.5,2\n", "d/sub/2.csv": "a,b\n3.5,4\n", "d/_OK": ""}
    assert sorted(rows(read(parts, source="d"))) == [(1.5, 2), (3.5, 4)]
    with pytest.raises(DataError, match="several kinds"):
        read({"d/notes.md": "hello"}, source="d")
    with pytest.raises(DataError, match="same columns"):
        read({"d/3.csv": "b,a\n1,2\n"}, source="d/*.csv")


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ({}, "gone.csv", "no file or folder"),
        ("", "t.csv", "is empty"),
        ("a,b\n", "t.csv", "no rows"),
        (b"PK\x03\x04", "t.xlsx", "workbook"),
        (gzip.compress(LONG.encode())[:-30], "t.csv.gz", "Could not read"),
        ("no parquet", "t.parquet", "Could not read"),
        ({"d/p.parquet": "x", "d/_delta_log/0.json": "{}"}, "d", "delta"),
        ('{"a": 1}\n{"a": \n', "t.jsonl", "Line 2 .* not valid JSON"),
        ('{"a": 1}\n' * 99 + '{"a": \n', "t.jsonl", "not valid JSON"),
        ('{"a": 1}\n' * 99 + '{"a": 2}{"a": 3}\n', "t.jsonl", "not valid JSON"),
        ('{"a": 1}\n{"A": 2}\n', "t.jsonl", "Line 2 .* 'A', which is also spelled 'a'"),
        ('{"a": 1}\n' * 99 + '{"A": 2}\n', "t.jsonl", "also spelled"),
        (LONG, "at 10:30.csv", "colon"),
        ('{"a": 1.5}\n' * 99 + '{"a": "oops"}\n', "t.jsonl", "Column 'a' has 'oops'"),
        ('{"v": [1, 2]}\n' * 9 + '{"v": [1, "oops"]}\n', "t.jsonl", "Column 'v' has 'oops'"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_bad_input_gets_one_line(read, large, content, name, message):
    with pytest.raises(DataError, match=message) as caught:
        taken(read(content, name))
    assert "\n" not in str(caught.value)


def test_json_keeps_the_order_of_its_keys(read):
    records = [{"z": 1.5, "zip": "01", "v": [1, 2]}, {"z": "NA", "zip": "02", "v": [3, 4]}]
    expected = [(1.5, "01", [1, 2]), (None, "02", [3, 4])]
    assert rows(read("\n".join(map(json.dumps, records)), "t.JSONL")) == expected
    assert rows(read(json.dumps(records, indent=2), "t.json")) == expected


def test_typed_columns_keep_their_types(spark, tmp_path):
    data = [
        (i, Decimal(i % 3), i % 2 == 0, None, str(i % 3), [1.0, i / 2], Vectors.dense(i, 1))
        for i in range(6)
    ]
    schema = spark.createDataFrame([(Vectors.dense(0),)], ["v"]).schema
    plain = "n long, d decimal(5,2), b boolean, void double, s string, e array<double>"
    schema.fields[:0] = spark.createDataFrame([], plain).schema.fields
    frame = spark.createDataFrame(data, type(schema)(schema.fields)).coalesce(1)
    frame.write.parquet(str(tmp_path / "p"))
    table = read_table(spark, str(tmp_path / "p"), ReadSettings())
    choice = choose_features(table, None, [], [])
    assert choice.taken == ["d", "b", "e", "v"]
    assert choice.left == {"n": "a running index", "void": "empty", "s": "text"}
    assert_df_equality(table.with_numbers(choice.taken), frame, ignore_nullable=True)
    assert [row.s for row in table.with_numbers(["s"]).collect()] == [0, 1, 2, 0, 1, 2]


def test_catalog_tables_and_other_formats(spark, tmp_path, read):
    frame = spark.createDataFrame([(1.5,), (2.5,)], "a double").coalesce(1)
    frame.createOrReplaceTempView("tables_test")
    frame.write.orc(str(tmp_path / "o"))
    for source in ("table:tables_test", str(tmp_path / "o")):
        assert rows(read_table(spark, source, ReadSettings())) == [(1.5,), (2.5,)]
    table = read("1 1:0.5 2:2\n", "t.svm", format="libsvm", read_options={"numFeatures": 3})
    assert taken(table) == ["features"]
    assert table.frame.first().features == Vectors.sparse(3, [0, 1], [0.5, 2])
    with pytest.raises(DataError, match="no_such"):
        read_table(spark, "table:no_such", ReadSettings())


def test_a_uri_that_is_no_local_path(spark, tmp_path):
    (tmp_path / "t é.csv").write_bytes(CLEAN.replace(",", ";").encode("gbk"))
    mount = "fs.viewfs.mounttable.tables.link./in"
    spark.sparkContext._jsc.hadoopConfiguration().set(mount, tmp_path.as_uri())
    with pytest.raises(DataError, match="--encoding"):
        read_table(spark, "viewfs://tables/in/t é.csv", ReadSettings())
    assert rows(read_table(spark, "viewfs://tables/in", ReadSettings(encoding="gbk"))) == ROWS


@pytest.mark.parametrize(
    ("source", "options"),
    [
        ("nosuchfs://ann:hunter2@localhost/t.csv", {}),
        ("jdbc:nosuchdb://localhost/db?password=hunter2", {"dbtable": "t", "password": "hunter2"}),
    ],
)
def test_no_password_reaches_a_message(spark, source, options):
    with pytest.raises(DataError) as caught:
        read_table(spark, source, ReadSettings(read_options=options))
    assert "localhost" in str(caught.value)
    assert "hunter2" not in str(caught.value)
