"""Flags, config files and messages: all that is settled before Spark starts."""

import argparse
import re
from pathlib import Path

import pytest

from spark_fcm import __version__
from spark_fcm.cli import fit, job, predict
from spark_fcm.cli.failures import explain
from spark_fcm.cli.options import flag
from spark_fcm.cli.output.cells import as_text
from spark_fcm.core.settings import Settings

CONF = Path(__file__).parents[2] / "conf"
FIT = "fit iris.csv --output out"


@pytest.fixture(autouse=True)
def no_spark(monkeypatch):
    monkeypatch.setattr(job, "spark_session", lambda *_, **__: pytest.fail("Spark was started"))


def values_of(*words):
    parser = argparse.ArgumentParser()
    fit.add_arguments(parser)
    with job.open_job(parser.parse_args(words), fit.OPTIONS) as opened:
        return opened.values


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("", "required"),
        ("fti", "'fit'"),
        ("fit --output out", "needs an INPUT"),
        ("fit iris.csv", "--output DIR"),
        ("fit iris.csv --output table:segments", "--output-table"),
        ("fit a.csv b.csv --output out", "glob in quotes"),
        ("predict model --output out", "a MODEL and an INPUT"),
        ("predict model iris.csv", "--output"),
        ("predict model iris.csv --output out --k 3", "no flag --k"),
        (f"{FIT} --m 1", "m must be a number above 1"),
        (f"{FIT} --k 1", "k must be a whole number from 2"),
        (f"{FIT} --k 9..3", "a range such as 2..12"),
        (f"{FIT} --max-iter 0", "--max-iter must be"),
        (f"{FIT} --overwirte", "Did you mean '--overwrite'?"),
        (f"{FIT} --max-drift 0.1", "needs --warm-start"),
        (f"{FIT} --k 2..4 --warm-start model", "--warm-start belongs to one k"),
        (f"{FIT} --k 3 --bandwidth 2 --algorithm fcm", "bandwidth makes no sense"),
        (f"{FIT} --append --output-format jdbc", "--output-table"),
        (f"{FIT} --config missing.toml", "missing.toml"),
    ],
)
def test_bad_usage_is_refused_before_spark_starts(command, line, words):
    command(line).fails(2, words)
    assert not Path("out").exists()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("max_itr = 5", "no setting 'max_itr'. Did you mean 'max_iter'?"),
        ("maxIter = 5", "Did you mean 'max_iter'?"),
        ("[fit]\nk = 3", "under no [section]"),
        ("k = ", "not valid TOML"),
        ("m = 0.5", "m must be"),
    ],
)
def test_a_bad_config_is_named(command, text, words):
    Path("job.toml").write_text(text)
    command(f"{FIT} --config job.toml").fails(2, words)


def test_flags_win_over_the_config(tmp_path):
    config = tmp_path / "job.toml"
    config.write_text("k = 5\nmax-iter = 7\noverwrite = true\n[conf]\nspark.a = 1\nspark.b = true")
    flags = ["--k", "2..4", "--no-overwrite", "--conf", "spark.a=x=y"]
    assert values_of("--config", str(config), *flags) == {
        "k": "2..4",
        "max_iter": 7,
        "overwrite": False,
        "conf": {"spark.a": "x=y", "spark.b": "true"},
    }


@pytest.mark.parametrize("path", sorted(CONF.glob("*.toml")), ids=lambda path: path.name)
def test_the_examples_and_their_commented_keys_are_valid(path):
    assert values_of("--config", str(path))
    for line in re.findall(r"^# (\w+ = .+)", path.read_text(), re.MULTILINE):
        assert fit.OPTIONS.from_config(line, path.name)


def test_the_help_has_every_setting(command):
    shown = command("fit --help").succeeds().out
    assert all(f"{flag(name)} " in shown for name in Settings.options())
    assert "--solver accelerated|classic" in shown
    shown = command("predict --help").succeeds().out
    assert all(flag(name) in shown for name in predict.OPTIONS.declared.keys() - {"input", "model"})
    assert command("--version").out == f"spark-fcm {__version__}\n"


def test_a_malformed_option_is_not_echoed(command):
    assert "hunter2" not in command(f"{FIT} --read-options password:hunter2").fails(2).err


@pytest.mark.parametrize(
    ("text", "code", "message"),
    [
        ("Traceback:\nspark_fcm.core.errors.DataError: No rows.\n\tat x", 3, "No rows."),
        ("[PATH_NOT_FOUND] No path: /a. SQLSTATE: 42K03\n\tat x", 3, "No path: /a."),
        ("[PARSE_SYNTAX_ERROR] Syntax error at 'x'.\n\tat x", 2, "Syntax error at 'x'."),
        (
            "In o1.\n: a.AException: Aborted\nCaused by: b.IOException: Disk full\n\tat x",
            1,
            "full.",
        ),
        ("In o1.\n: java.lang.OutOfMemoryError: heap\n\tat x", 1, "the executors'."),
    ],
)
def test_a_java_trace_becomes_one_sentence(text, code, message):
    found_code, found = explain(RuntimeError(text))
    assert found_code == code
    assert found.endswith(message)
    assert "\n" not in found


@pytest.mark.parametrize("cell", ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\t1", "\r1", "＝1"])
def test_a_formula_is_marked_as_text(cell):
    assert as_text(cell) == f"'{cell}"


@pytest.mark.parametrize("cell", ["", "-1", "+1.5e-3", "-0,5", "a=b", "007"])
def test_other_cells_stay(cell):
    assert as_text(cell) == cell
