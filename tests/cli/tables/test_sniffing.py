"""The head of a CSV, without Spark."""

import csv
import io

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spark_fcm.cli.tables import ReadSettings
from spark_fcm.cli.tables.files import Head
from spark_fcm.cli.tables.notation import Notation
from spark_fcm.cli.tables.profile import profile_of
from spark_fcm.cli.tables.sniffing import sniff_csv
from spark_fcm.cli.tables.totals import find_totals
from spark_fcm.core.errors import DataError, SettingsError

CLEAN = "name,a,b\nx,1.5,20\ny,-2.25,3000\nz,1234.5,7\n"
VALUES = [[1.5, -2.25, 1234.5], [20, 3000, 7]]


def sniffed(text, whole=True, **given):
    data = text if isinstance(text, bytes) else text.encode()
    return sniff_csv(Head(data, whole), ReadSettings.of(given), "file")


def numbers(found):
    notation = found.surveyor.notation
    columns = [notation.numbers(notation.filled(cells)).to_pylist() for cells in found.columns]
    return [values for values in columns if any(value is not None for value in values)]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "|"),
        CLEAN.replace(",", " "),
        CLEAN.replace(",", ", "),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t").replace("\t20", "\t\t20"),
        CLEAN.replace(",", "  ").replace("  20", "     20"),
        CLEAN.replace("\n", ",,\n\n,,,,\n"),
        CLEAN.replace("7\n", "7,\n"),
        CLEAN.replace("y,", '"y\nand, more",'),
        CLEAN.replace("-2.25", " −2.25\u00a0").replace("3000", '"3,000"'),
        CLEAN.replace("z,", "name,a,b\nz,"),
        "name;a;b\nx;1,5;20\ny;-2,25;3.000\nz;1 234,5;7\n",
        "Sales, by shop\n\n" + CLEAN,
        "Report,,\nMade today,,\n,,\n" + CLEAN,
        "Report\nRows:,3\n" + CLEAN,
        CLEAN.replace("x,", "x\0,"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        ",Figures,\n" + CLEAN,
    ],
)
def test_a_file_as_saved_gives_the_clean_names_and_values(text):
    found = sniffed(text)
    assert found.layout.names[:3] == ["name", "a", "b"]
    assert numbers(found) == VALUES


@pytest.mark.parametrize(
    ("text", "names", "values"),
    [
        ("1,5;2,5\n3,5;4,25\n", ["_c0", "_c1"], [[1.5, 3.5], [2.5, 4.25]]),
        ("1,NA,3\n4,5,6\n", ["_c0", "_c1", "_c2"], [[1, 4], [None, 5], [3, 6]]),
        ("1,,\n4,5,6\n7,8,9\n", ["_c0", "_c1", "_c2"], [[1, 4, 7], [None, 5, 8], [None, 6, 9]]),
        ("x\n1\n2\n", ["x"], [[1, 2]]),
        ("land,2019,2020\nde,5,6\nfr,7,8\n", ["land", "2019", "2020"], [[5, 7], [6, 8]]),
        ("0,1\n0.5,0.25\n1.5,2.5\n", ["0", "1"], [[0.5, 1.5], [0.25, 2.5]]),
        ("a,A,a_2\n1,2,3\n", ["a", "A_3", "a_2"], [[1], [2], [3]]),
    ],
)
def test_headers_that_are_missing_numeric_or_repeated(text, names, values):
    found = sniffed(text)
    assert (found.layout.names, numbers(found)) == (names, values)


@pytest.mark.parametrize(
    ("text", "flag", "given", "values"),
    [
        ("a;b\n1.234;5\n2.500;6\n", "--decimal", {"decimal": ","}, [[1234, 2500], [5, 6]]),
        ("a;b\n1,234;5\n2,500;6\n", "--decimal", {"decimal": ","}, [[1.234, 2.5], [5, 6]]),
        ('a,b\n"1,234",5\n"2,500",6\n', "--decimal", {"decimal": "."}, [[1234, 2500], [5, 6]]),
        ("a;b\n1.5;2,5\n2.5;3,5\n", "--decimal", {"decimal": "."}, [[1.5, 2.5]]),
        (
            "a,b\nkg,m\n1,2\n3,4\n5,7\n",
            "--header-rows 2",
            {"header_rows": 2},
            [[1, 3, 5], [2, 4, 7]],
        ),
        ("g,g\na,b\n1,2\n3,4\n5,7\n", "--skip-rows 1", {"skip_rows": 1}, [[1, 3, 5], [2, 4, 7]]),
        ("Rows,2,\nt,a,b\nx,1,2\ny,3,4\n", "--skip-rows 1", {"skip_rows": 1}, [[1, 3], [2, 4]]),
        ("Title\n1,2\n3,4\n", "--skip-rows 1", {"skip_rows": 1}, [[1, 3], [2, 4]]),
        ("x\n1,5\n2,5\n", "--delimiter", {"delimiter": ";"}, [[1.5, 2.5]]),
        ("0,1,2\n5,3,4\n", "--header", {"header": "true"}, [[5], [3], [4]]),
        ("0,1,2\n5,3,4\n", "--header", {"header": "false"}, [[0, 5], [1, 3], [2, 4]]),
        ("é,b\n1,2\n".encode("cp1252"), "--encoding", {"encoding": "cp1252"}, [[1], [2]]),
        ("a,b\n1,2\n".encode("utf-16-le"), "--encoding", {"encoding": "utf-16-le"}, [[1], [2]]),
        ('a,b\n"5\\" x",2\n', "escape=", {"read_options": ["escape=\\"]}, [[2]]),
    ],
)
def test_a_doubtful_file_names_the_flag_that_settles_it(text, flag, given, values):
    with pytest.raises(DataError, match=flag):
        sniffed(text)
    assert numbers(sniffed(text, **given)) == values


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN + "w,1\n", "Line 5 has 2 cells where the table has 3: 'w,1'"),
        (CLEAN + "w,1,2,3\n", "Line 5 has 4 cells"),
        ("a,b\n1,5,2,5\n3,5,4,5\n", "Line 1 .* does not fit the 4 columns"),
        ('a,b\n1,"x\n2,y\n3,z\n', "line 2 has a quote"),
    ],
)
def test_a_broken_row_is_named(text, message):
    with pytest.raises(DataError, match=message):
        sniffed(text)


def test_bad_bytes_pass_only_in_remarks_beside_the_table():
    found = sniffed(b"a,b,,\n1,2,,see\xa0this\n3,4,,\n")
    assert numbers(found) == [[1, 3], [2, 4]]
    assert "--encoding" in found.notes[0]
    with pytest.raises(DataError, match="Line 2 of file is not UTF-8"):
        sniffed(b"a,b,c\n1,2,see\xa0this\n3,4,\n")


def test_a_wrong_encoding_is_refused_and_utf8_may_hold_the_replacement_mark():
    with pytest.raises(DataError, match="not ascii"):
        sniffed("a,é\n1,2\n", encoding="ascii")
    with pytest.raises(DataError, match="--encoding utf-8"):
        sniffed("a,b\n1,\ufffd\n")
    assert sniffed("a,b\n1,\ufffd\n", encoding="utf-8").columns[1].to_pylist() == ["\ufffd"]


def test_a_head_may_end_inside_quotes():
    assert numbers(sniffed(CLEAN + '"w\n', whole=False)) == VALUES


@settings(max_examples=25, derandomize=True, deadline=None, database=None)
@given(
    st.lists(st.tuples(st.text('ab ,;"\n', max_size=5), st.floats(-1e9, 1e9)), min_size=3),
    st.sampled_from(",;\t|"),
)
def test_what_the_csv_module_writes_comes_back(rows, delimiter):
    rows = [("x" + text, value, 0.5) for text, value in rows]
    out = io.StringIO()
    csv.writer(out, delimiter=delimiter).writerows([("t", "a", "b"), *rows])
    found = sniffed(out.getvalue())
    assert found.columns[0].to_pylist() == [row[0] for row in rows]
    assert numbers(found)[0] == [row[1] for row in rows]


def test_profiles_of_parts_add_up_to_the_whole():
    cells = pa.array(["1", "007", None, "NA", " 4 ", "oops", "1 000", "true"])
    whole = profile_of(cells, Notation())
    assert (whole.numbers, whole.total, whole.strays, whole.word) == (4, 1012, 2, "oops")
    assert (whole.zero_led, whole.plain) == ("007", False)
    for cut in range(len(cells)):
        assert profile_of(cells[:cut], Notation()) + profile_of(cells[cut:], Notation()) == whole


def totals(last, rule="auto"):
    found = sniffed("shop,a,b\n" + "".join(f"s{i},{i},{2 * i}\n" for i in range(1, 9)) + last)
    return find_totals(found.surveyor.of_columns(found.columns), Notation(), rule)


def test_totals_are_left_out_only_when_labelled_and_adding_up():
    assert totals("Total,36,72\n") == [("Total", "36", "72")]
    assert totals("Total,36,72\n", "keep") == []
    assert totals("Total,3,7\ns9,1,2\n") == []
    assert totals(",36,72\n", "drop") == [(None, "36", "72")]
    for last in (",36,72\n", "Average,4.5,9\n"):
        with pytest.raises(DataError, match="--totals drop"):
            totals(last)


def test_a_category_called_total_is_data():
    found = sniffed("loss,year\n" + "Total,2020\nPartial,2020\n" * 10)
    assert find_totals(found.surveyor.of_columns(found.columns), Notation(), "auto") == []


@pytest.mark.parametrize("given", [{"encoding": "klingon"}, {"delimiter": "ab"}, {"decimal": ";"}])
def test_bad_settings_are_refused(given):
    with pytest.raises(SettingsError):
        ReadSettings.of(given)
