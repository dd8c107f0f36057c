"""The report: one page that needs no network and holds no row of the input."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from importlib.resources import files
from typing import Any

from spark_fcm import __version__
from spark_fcm.core.display import figure, percent
from spark_fcm.core.model import Model
from spark_fcm.core.settings import Settings, camel_case
from spark_fcm.report import charts, segments
from spark_fcm.report.comparison import side_by_side
from spark_fcm.report.markup import Html, listed, row, table, tag
from spark_fcm.report.profile import FEWEST, Profile
from spark_fcm.report.segments import rows_in_words

_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"
_DEFAULTS = "All other settings were at their defaults. The default seed is fixed."
_WITHHELD = ("initialCenters", "warmStart", "checkpointDir")  # rows, or paths with passwords
_MOST_NAMES = 40
_SEARCH_CURVES = {
    "fuzzy_silhouette": (
        "Fuzzy silhouette",
        "Higher is better: members are nearer their own kind.",
    ),
    "calinski_harabasz": (
        "Calinski-Harabasz",
        "Higher is better: segments are tight and far apart.",
    ),
    "objective": ("The elbow of J", "The cost falls as k grows. A bend marks a natural k."),
}
_ROW_COUNTS = {
    "incomplete": "had missing cells, and went by the cells that were filled",
    "skipped": "had missing cells, and got no segment",
    "empty": "had no values, and got no segment",
    "zero_weight": "had no weight",
}


@dataclass(frozen=True)
class Run:
    """What the report tells beside the profile. `repeat` is the text that repeats the run."""

    warnings: Sequence[str]
    choices: Mapping[str, str]
    search: Sequence[Mapping[str, Any]] | None
    repeat: str
    title: str = "Segments"
    left_out: Mapping[str, str] = field(default_factory=dict)
    notes: Sequence[str] = ()

    @staticmethod
    def of(profile: Profile, search: Sequence[Mapping[str, Any]] | None) -> "Run":
        """Of a fit in the library."""
        model, defaults = profile.model, vars(Settings())
        shape = {camel_case(key): v for key, v in model.shape.items() if v != defaults[key]}
        settings = {"k": model.k, **shape, **profile.params}
        texts = {name: "…" if name in _WITHHELD else repr(v) for name, v in settings.items()}
        repeat = "\n".join(f"{name}={text}," for name, text in texts.items())
        return Run(model.summary.warnings, model.summary.choices, search, repeat)


def page(profile: Profile, run: Run) -> str:
    profile, model = replace(profile, fewest=FEWEST), profile.model
    sections = {
        "What was found": _findings(profile, run),
        "The segments": _segments(profile),
        "Side by side": side_by_side(profile),
        "How distinct they are": _pictures(profile),
        "The choice of k and m": _choices(model, run),
        "The columns": _columns(profile, run),
        "To repeat the run": [tag("pre", run.repeat), tag("p.note", _DEFAULTS)],
    }
    head = [
        Html('<meta charset="utf-8">'),
        Html('<meta name="viewport" content="width=device-width, initial-scale=1">'),
        Html(f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">'),
        Html('<link rel="icon" href="data:,">'),
        tag("title", run.title),
        tag("style", Html(files("spark_fcm.report").joinpath("style.css").read_text("utf-8"))),
    ]
    footer = (
        f"Model {model.id}, by spark-fcm {__version__}. This page holds no row of the input, and "
        f"describes no segment of under {FEWEST} rows."
    )
    body = [
        tag("h1", run.title),
        (tag("section", tag("h2", title), content) for title, content in sections.items()),
        tag("footer", footer),
    ]
    return "<!DOCTYPE html>\n" + tag("html", tag("head", head), tag("body", body), lang="en") + "\n"


def _findings(profile: Profile, run: Run) -> Iterator[Any]:
    model, width = profile.model, len(profile.model.features)
    yield tag(
        "p.lead",
        f"{rows_in_words(profile.sizes.sum())} fall into ",
        tag("b", f"{model.k} segments"),
        f" by {width:,} column{'s' * (width > 1)}. ",
        tag("b", percent(1 - profile.unclear_share)),
        " of the rows clearly belong to one",
        f"; {percent(profile.unclear_share)} sit between two or more."
        if profile.unclear_share
        else ".",
    )
    yield tag("p", _verdict(model.summary.indices["fuzzy_silhouette"], bool(run.warnings)))
    for warning in run.warnings:
        yield tag("p.warning", tag("b", "Warning. "), warning)
    yield segments.sizes(profile)
    yield tag(
        "p.note",
        "Each segment (or cluster) has its number in the output, its share and its count of rows. "
        "Every row has a membership in every segment, and is counted where that is largest. The "
        "pale end of a bar is the rows in between: their second membership is at least half of "
        "their first.",
    )


def _verdict(silhouette: float | None, warned: bool) -> str:
    if silhouette is None:
        return "How far apart the segments are could not be measured."
    # This silhouette is on squared distances: 0.75 and 0.5 are about 0.5 and 0.3 on plain ones.
    words = "The segments run into each other, so trust their cores more than their borders"
    if silhouette >= 0.5 and warned:  # slices of one cloud, and outliers, can score well
        words = "The segments score well, but read the warning before you rely on them"
    elif silhouette >= 0.75:
        words = "The segments are well apart"
    elif silhouette >= 0.5:
        words = "The segments differ clearly at their cores, but touch at their edges"
    return f"{words} (fuzzy silhouette {silhouette:.2f}, where 1 is best)."


def _segments(profile: Profile) -> list[Html]:
    note = (
        "Largest first, each with the columns in which it stands furthest above (▲) or below (▼) "
        "the other rows. The median is the typical member; a few extreme ones can pull the mean."
    )
    return [tag("p.note", note), segments.cards(profile)]


def _figure(title: str, note: str, picture: Any) -> Html:
    return tag("figure", tag("figcaption", tag("h3", title), tag("p.note", note)), picture)


def _pictures(profile: Profile) -> Html:
    note = "A dot is several similar rows: the larger, the more. Pale dots lie between segments."
    if len(profile.model.features) > 2:
        note += " The map is flat, so segments that overlap on it may differ in other columns."
    even = percent(1 / profile.model.k)
    spread = (
        f"The share of rows by their largest membership: 100% is certain, {even} no preference."
    )
    between = "The pairs that share the most members, in percent of all rows."
    side = [
        _figure("Who sits between two", between, segments.overlap(profile)),
        _figure("How strongly rows belong", spread, charts.histogram(profile.tops.sum(axis=0))),
    ]
    return tag("div.halves", _figure("Map", note, charts.cluster_map(profile)), tag("div", side))


def _choices(model: Model, run: Run) -> Iterator[Any]:
    summary, ks = model.summary, [entry["k"] for entry in run.search or ()]
    how = "It was given, not compared with other values."
    if len(ks) > 1:
        how = (
            f"Each k from {ks[0]} to {ks[-1]} was fitted. The next two scores each pick one, "
            "and the larger pick is taken (ringed), since both tend to pick too few."
        )
        how += " It is the largest that was tried, so more may do better." * (model.k == ks[-1])
    yield tag("p", tag("b", f"k, the number of segments, is {model.k}. "), how)
    if run.search and len(ks) > 1:
        curves = (
            _figure(*words, charts.line(ks, [entry[name] for entry in run.search], "k", model.k))
            for name, words in _SEARCH_CURVES.items()
        )
        yield tag("div.thirds", curves)
    meaning = "m sets how soft the borders are: near 1, every row belongs to one segment alone. "
    yield tag("p", tag("b", run.choices["m"]), " ", meaning)

    history = summary.objective_history
    passes = f"{len(history):,} pass{'es' * (len(history) != 1)} over the rows"
    ending = "settled after" if summary.converged else "had not settled after"
    yield tag("p", f"The fit {ending} {passes}.")
    scores = [row(name.replace("_", " "), figure(value)) for name, value in summary.indices.items()]
    details = [
        table("plain", ["Index", "Value"], [row("J", figure(summary.training_cost)), *scores])
    ]
    if len(history) > 1:
        curve = charts.line(range(1, len(history) + 1), history, "pass", None)
        change = (max(history) - min(history)) / (max(history) or 1)
        note = f"The cost J after each pass. It changed by {percent(change)} in all."
        details.append(_figure("Convergence", note, curve))
    yield tag(
        "details", tag("summary", "Validity indices and convergence"), tag("div.halves", details)
    )


def _columns(profile: Profile, run: Run) -> Iterator[Any]:
    model = profile.model
    yield tag("p", tag("b", "Taken: "), _some(model.features))
    if logged := [model.features[i] for i in model.variant.logged]:
        yield tag("p", tag("b", "Compared by their logarithms: "), _some(logged))
    if described := [*profile.numbers, *profile.texts]:
        yield tag("p", tag("b", "Described, with no say in the segments: "), _some(described))
    for reason in dict.fromkeys(run.left_out.values()):
        names = [name for name, why in run.left_out.items() if why == reason]
        yield tag("p", tag("b", f"Left out ({reason}): "), _some(names))
    evenly = " So each counts alike, whatever its unit." * model.summary.standardized
    yield tag("p", run.choices["standardize"], evenly)
    for name, value in model.summary.details.items():
        values = ", ".join(map(figure, value if isinstance(value, list) else [value]))
        yield tag("p", tag("b", f"{name.replace('_', ' ').capitalize()}: "), values)
    for kind, meaning in _ROW_COUNTS.items():
        if count := model.summary.row_counts.get(kind):
            yield tag("p", f"In the fit, {rows_in_words(count)} {meaning}.")
    yield (tag("p", note) for note in run.notes)


def _some(names: Sequence[str]) -> Any:
    first, rest = listed(names[:_MOST_NAMES]), names[_MOST_NAMES:]
    return [first, f" and {len(rest):,} more"] if rest else first
