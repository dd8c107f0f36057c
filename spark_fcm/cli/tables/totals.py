"""Rows of totals, each of which would become a cluster of its own."""

import math

import pyarrow as pa

from spark_fcm.cli.tables.notation import Notation
from spark_fcm.cli.tables.survey import MOST_TOTALS, Cells, Survey
from spark_fcm.core.errors import DataError


def find_totals(survey: Survey, notation: Notation, rule: str) -> list[Cells]:
    """The rows to leave out under the `totals` setting."""
    if rule == "keep" or survey.rows < 3:
        return []
    labelled = list(survey.labelled) if len(survey.labelled) < MOST_TOTALS else []
    if rule == "drop":
        return labelled or [survey.last]
    # Figures are often rounded after they were summed, and a row of totals may hold some means.
    few = 0 < 3 * len(labelled) <= survey.rows
    if few and _share_summed(labelled, survey, notation, tolerance=1e-3) >= 0.5:
        return labelled
    rare_label = survey.last in labelled and len(labelled) <= max(2, survey.rows // 10)
    if rare_label or (survey.rows > 5 and _share_summed([survey.last], survey, notation) > 0.5):
        shown = ", ".join(cell for cell in survey.last if cell)
        raise DataError(
            f"The last row ({shown:.100}) looks like a summary of the rows above it. "
            "Give --totals drop to leave it out, or --totals keep if it is data."
        )
    return []


def _share_summed(
    rows: list[Cells], survey: Survey, notation: Notation, tolerance: float = 1e-9
) -> float:
    """The share of their columns in which these rows hold as much as all the others together."""
    cells = pa.array([cell for row in rows for cell in row], pa.string())
    values = notation.numbers(notation.filled(cells)).fill_null(0).to_numpy()
    parts = values.reshape(len(rows), -1).sum(axis=0).tolist()
    matches = [
        math.isclose(2 * part, profile.total, rel_tol=tolerance)
        # Small whole numbers, as in a column of flags, match by chance.
        and (abs(part) > 2 * len(rows) or not part.is_integer())
        for part, profile in zip(parts, survey.profiles.columns, strict=True)
        if part and math.isfinite(part)
    ]
    return sum(matches) / max(len(matches), 1)
