"""spark-fcm fit"""

import argparse
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from pyspark.sql import DataFrame

from spark_fcm.cli import closing
from spark_fcm.cli.console import in_job_terms, log
from spark_fcm.cli.job import Job, JobSettings, open_job
from spark_fcm.cli.options import Options
from spark_fcm.cli.output.destination import open_destination
from spark_fcm.cli.output.folder import MODEL, REPORT
from spark_fcm.cli.output.layout import Layout
from spark_fcm.cli.output.model_table import ModelTable
from spark_fcm.cli.output.settings import OutputSettings
from spark_fcm.cli.reporting import NameSettings, Report, ReportSettings
from spark_fcm.cli.session import SparkSettings
from spark_fcm.cli.tables import Choice, ReadSettings, Table, choose_features
from spark_fcm.core import kinds
from spark_fcm.core.drift import Standing
from spark_fcm.core.errors import SettingsError
from spark_fcm.core.kinds import Kind
from spark_fcm.core.selection import candidates
from spark_fcm.core.settings import ColumnSettings, Declared, Settings, setting
from spark_fcm.recipe import refuse_foreign

if TYPE_CHECKING:
    from spark_fcm.ml.model import BaseModel

AUTO_KS = range(2, 13)
_ESTIMATE_SLACK = 0.05
_ONE_K = Settings.options()["k"].kind


def _range(value: Any) -> str:
    first, last = map(_ONE_K.convert, value.split("..") if isinstance(value, str) else ())
    if first > last:
        raise ValueError
    return f"{first}..{last}"


@dataclass(frozen=True)
class FitSettings(Declared):
    k: int | str = setting(
        "auto",
        _ONE_K | Kind("a range such as 2..12", _range) | kinds.AUTO,
        "Number of clusters, or a range to choose from. 'auto' is 2..12.",
    )
    features: list[str] | None = setting(
        None, kinds.COLUMNS, "Columns to cluster on. By default, the numeric ones but identifiers."
    )
    exclude: list[str] | None = setting(None, kinds.COLUMNS, "Columns not to cluster on.")
    model_table: str | None = setting(
        None, kinds.TEXT, "Catalog table for a copy of the model, to be read as table:NAME."
    )


OPTIONS = Options(
    {
        "what to cluster": FitSettings,
        "the run": JobSettings,
        "output": OutputSettings,
        "columns": ColumnSettings,
        "names": NameSettings,
        "the report": ReportSettings,
        "reading the input": ReadSettings,
        "the algorithm": Settings,
        "Spark": SparkSettings,
    },
    without=("features_col", "features_cols"),
    defaults={"standardize": "auto"},
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    OPTIONS.add_flags(parser, positional=("input",))


def run(args: argparse.Namespace) -> int:
    with open_job(args, OPTIONS) as job:
        job.required("input", "an INPUT")
        output = job.settings(OutputSettings)
        if not output.folder:
            raise SettingsError(
                "fit needs --output DIR for the model. --output-table sends memberships to a table."
            )
        settings, ks = _plan(job)

        with open_destination(job.spark, output, also=(MODEL, REPORT)) as destination:
            copy = _claim_model_table(job, output)
            earlier = job.load_model(settings.warm_start) if settings.warm_start else None
            table = job.read()
            destination.refuse_own_input(job.values["input"], table.frame)
            columns, choice = _choose_columns(job, table, settings, earlier)
            layout = Layout.of(table, output, columns, job.origin())
            report = Report.of(table, choice, job.settings(ReportSettings))
            closing.show_notes(table.notes)
            closing.show_columns(choice)
            numbers = [*choice.taken, *filter(None, [columns.weight_col])]
            frame = table.with_numbers(numbers)

            model, search = _fit(replace(settings, warm_start=earlier), columns, frame, ks, report)
            model.setClusterNames(job.settings(NameSettings).cluster_names or {})
            summary = model.summary.to_dict()
            summary["warnings"] = [in_job_terms(warning) for warning in summary["warnings"]]
            standing = Standing.of(model.fitted_)
            if model.summary.estimated:
                standing = _check_estimate(model, frame, summary)
            drift = job.drift(earlier, standing) if earlier else None
            summary |= {"k_search": search, "left_out": choice.left, "notes": table.notes}

            rows = layout.rows(model, frame)
            model.save(destination.staged_uri(MODEL))
            summary = job.summary(model, summary)
            if report.wanted:
                described = table.with_numbers([*numbers, *report.numbers])
                destination.write_text(REPORT, report.page(model, described, summary))
            destination.write(rows)  # last, because a table is published as it is written
            written = destination.publish(rows, summary, drift)
            if copy:
                copy.save(model)
                written.append(f"table {copy.name}")

        if search:
            closing.show_search(search)
        closing.show_clusters(summary)
        closing.show_ending(summary, drift, written)
    return 0


def _plan(job: Job) -> tuple[Settings, range | None]:
    """The library's settings, and the values of k to choose from if there is a choice."""
    settings, own = job.settings(Settings), job.settings(FitSettings)
    if "algorithm" in settings.given or not settings.warm_start:
        refuse_foreign(settings, settings.algorithm)
    if job.settings(JobSettings).max_drift and not settings.warm_start:
        raise SettingsError("--max-drift needs --warm-start: the model to measure the drift from.")
    k = own.k
    if k == "auto" and "k" not in own.given:
        if settings.warm_start:
            return settings, None
        k = len(settings.initial_centers) if settings.initial_centers else k
    if isinstance(k, int):
        return replace(settings, k=k, given=settings.given | {"k"}), None
    first, last = (AUTO_KS[0], AUTO_KS[-1]) if k == "auto" else map(int, k.split(".."))
    ks = range(first, last + 1)
    candidates(settings, ks)
    return settings, ks


def _claim_model_table(job: Job, output: OutputSettings) -> ModelTable | None:
    if not (name := job.settings(FitSettings).model_table):
        return None
    table = ModelTable(job.spark, name)
    if table.name.lower() == (output.table or "").lower():
        raise SettingsError("--model-table and --output-table must be two tables.")
    table.claim(output.overwrite)
    return table


def _choose_columns(
    job: Job, table: Table, settings: Settings, earlier: "BaseModel | None"
) -> tuple[ColumnSettings, Choice]:
    own, columns = job.settings(FitSettings), job.settings(ColumnSettings)
    features, weights = own.features, job.weight_column(table, earlier)
    if earlier:
        features = features or earlier.feature_columns() or ["features"]
    if settings.view_cols and not features:
        features = list(dict.fromkeys(str(name) for view in settings.view_cols for name in view))
    reserved = [*filter(None, [weights]), *(job.settings(OutputSettings).partition_by or ())]
    choice = choose_features(table, features, own.exclude or [], reserved)
    given = columns.given | {"features_cols", "weight_col"}
    return replace(columns, given=given, features_cols=choice.taken, weight_col=weights), choice


def _fit(
    settings: Settings, columns: ColumnSettings, frame: DataFrame, ks: range | None, report: Report
) -> tuple["BaseModel", list[dict[str, Any]] | None]:
    from spark_fcm.ml.family import estimator_for

    log.info("Fitting")
    selection = estimator_for(settings, columns).fit_among(frame, ks, then=report.use_cache)
    return selection.best_model, selection.table or None


def _check_estimate(model: "BaseModel", frame: DataFrame, summary: dict[str, Any]) -> Standing:
    """Where the model stands on all rows. A cluster in the unread partitions shows in the cost."""
    log.info("Checking the mini-batch estimate on all rows")
    scored = model.assess(frame)
    estimated = Standing.of(model.fitted_)
    standing = replace(estimated, cost=scored.cost, weights=Standing.after(scored).weights)
    estimate, actual = estimated.mean_cost, standing.mean_cost
    summary["scored"] = {"rows": scored.rows, "objective": scored.cost, "sizes": scored.sizes}
    if abs(actual - estimate) > _ESTIMATE_SLACK * estimate:
        summary["warnings"].append(
            f"The cost per row is {actual:.4g} on all rows, but {estimate:.4g} on the "
            f"{model.summary.share_read:.0%} that the fit read, so the rest is different and may "
            "hold another cluster. Raise --mini-batch-fraction, or leave it out."
        )
    return standing
