"""spark-fcm predict"""

import argparse
from dataclasses import dataclass

from spark_fcm.cli import closing
from spark_fcm.cli.console import log
from spark_fcm.cli.job import JobSettings, open_job
from spark_fcm.cli.options import Options
from spark_fcm.cli.output.destination import open_destination
from spark_fcm.cli.output.layout import Layout
from spark_fcm.cli.output.settings import OutputSettings
from spark_fcm.cli.reporting import NameSettings
from spark_fcm.cli.session import SparkSettings
from spark_fcm.cli.tables import ReadSettings
from spark_fcm.core import kinds
from spark_fcm.core.drift import Standing
from spark_fcm.core.settings import ColumnSettings, Declared, Settings, setting


@dataclass(frozen=True)
class PredictSettings(Declared):
    model: str | None = setting(None, kinds.TEXT, "A saved model, such as out/model or table:NAME.")
    features: list[str] | None = setting(
        None, kinds.COLUMNS, "The feature columns, in the model's order, if they have new names."
    )


OPTIONS = Options(
    {
        "what to score": PredictSettings,
        "the run": JobSettings,
        "output": OutputSettings,
        "columns (by default, as in the fit)": ColumnSettings,
        "names": NameSettings,
        "reading the input": ReadSettings,
        "missing cells (by default, as in the fit)": Settings,
        "Spark": SparkSettings,
    },
    without=("features_col", "features_cols", *Settings.options().keys() - {"handle_invalid"}),
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    OPTIONS.add_flags(parser, positional=("model", "input"))


def run(args: argparse.Namespace) -> int:
    with open_job(args, OPTIONS) as job:
        path = job.required("model", "a MODEL and an INPUT")
        source = job.required("input", "a MODEL and an INPUT")
        job.required("output", "--output DIR, or --output table:NAME")
        output = job.settings(OutputSettings)

        with open_destination(job.spark, output) as destination:
            model = job.load_model(path)
            model.setClusterNames(job.settings(NameSettings).cluster_names or {})
            table = job.read()
            destination.refuse_own_input(source, table.frame)

            given = job.settings(ColumnSettings).given | job.settings(Settings).given
            model.setParams(**{OPTIONS.declared[name].param: job.values[name] for name in given})
            named = job.settings(PredictSettings).features or model.feature_columns()
            features = [table.resolve(name) for name in named or ["features"]]
            weights = job.weight_column(table, model)
            model.setParams(featuresCols=features, weightCol=weights)
            layout = Layout.of(table, output, model.settings(ColumnSettings), job.origin())
            closing.show_notes(table.notes)
            frame = table.with_numbers([*features, *filter(None, [weights])])

            log.info("Measuring the drift")
            scored = model.assess(frame)
            drift = job.drift(model, Standing.after(scored))
            fitted = model.summary.to_dict()
            summary = {
                name: fitted[name] for name in ("algorithm", "k", "m", "features", "centers")
            }
            summary |= {"rows": scored.rows, "sizes": scored.sizes, "objective": scored.cost}
            summary |= {"row_counts": scored.row_counts, "warnings": [], "notes": table.notes}

            rows = layout.rows(model, frame)
            destination.write(rows)
            summary = job.summary(model, summary)
            written = destination.publish(rows, summary, drift)

        closing.show_clusters(summary)
        closing.show_ending(summary, drift, written)
    return 0
