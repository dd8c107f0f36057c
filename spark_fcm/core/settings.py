"""Every setting, declared once.

The estimators' Params (camelCase), the job's flags (kebab-case), its config keys and the
reference page all derive from the fields of `Settings` and `ColumnSettings`.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Self

from spark_fcm.core import kinds
from spark_fcm.core.errors import SettingsError, suggestion
from spark_fcm.core.kinds import Kind, choice, number, whole

MAX_FEATURES = 4096
MAX_K = 1000
MAX_LANDMARKS = 2000
ALGORITHMS = ("fcm", "kernel", "multiview", "possibilistic", "deep")
_LENGTH = number("a number from 1e-100 to 1e100", lambda length: 1e-100 <= length <= 1e100)


def camel_case(name: str) -> str:
    first, *rest = name.split("_")
    return first + "".join(word.title() for word in rest)


@dataclass(frozen=True)
class Option:
    """The declaration of one setting. `algorithms` are those that have it."""

    name: str
    default: Any
    kind: Kind
    doc: str
    algorithms: tuple[str, ...]
    shapes_model: bool  # a warm start inherits it

    @property
    def param(self) -> str:
        return camel_case(self.name)

    def parse(self, value: Any) -> Any:
        """Check a Python value or the text of a flag, and return it as plain data."""
        if value is None and self.default is None:
            return None
        try:
            return self.kind.convert(value)
        except (ValueError, TypeError):
            raise SettingsError(
                f"{self.param} must be {self.kind.expects}, but is {value!r:.200}."
            ) from None


def setting(
    default: Any, kind: Kind, doc: str, only: tuple[str, ...] = ALGORITHMS, shapes: bool = False
) -> Any:
    declaration = {"kind": kind, "doc": doc, "algorithms": only, "shapes_model": shapes}
    return field(default=default, metadata=declaration)


@dataclass(frozen=True)
class Declared:
    """A group of settings that knows which of them the user gave."""

    given: frozenset[str] = field(default=frozenset(), repr=False, compare=False)

    @classmethod
    def options(cls) -> dict[str, Option]:
        return {f.name: Option(f.name, f.default, **f.metadata) for f in fields(cls) if f.metadata}

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> Self:
        options = cls.options()
        for name in values.keys() - options.keys():
            raise SettingsError(f"There is no setting {name!r}.{suggestion(name, options)}")
        parsed = {name: options[name].parse(value) for name, value in values.items()}
        return cls(given=frozenset(values), **parsed)


@dataclass(frozen=True)
class Settings(Declared):
    """What to fit, and how."""

    algorithm: str = setting(
        "fcm", choice(*ALGORITHMS), "The member of the FCM family to fit.", shapes=True
    )
    k: int = setting(2, whole(2, MAX_K), "Number of clusters.", shapes=True)
    m: float | str = setting(
        "auto",
        number("a number above 1 and at most 100", lambda m: 1 < m <= 100) | kinds.AUTO,
        "Fuzzifier: near 1 is crisp, higher is fuzzier. 'auto' is 2 unless that merges centres.",
        shapes=True,
    )
    tol: float = setting(
        1e-6,
        number("a number from 0", lambda tol: tol >= 0),
        "Stop when the relative change in J, or the centres' movement, is at most this.",
    )
    max_iter: int = setting(100, whole(1), "Most passes over the data that the solver may take.")
    stop_rule: str = setting(
        "objective",
        choice("objective", "centers"),
        "What tol bounds: the relative change in J, or any centre's step over the data's spread.",
    )
    solver: str = setting(
        "accelerated",
        choice("accelerated", "classic"),
        "'accelerated' needs a few passes; 'classic' takes one textbook update per pass.",
    )
    sample_size: int | None = setting(
        None, whole(1), "Rows kept on the driver; by default max(32,768, 1,000·k), within 256 MB."
    )
    num_partitions: int | None = setting(
        None, whole(1), "Tasks per pass; by default from the size of the data."
    )
    init_mode: str = setting(
        "fcm++",
        choice("fcm++", "density", "random", "random-membership"),
        "How the first centres are chosen.",
    )
    initial_centers: list[list[float]] | None = setting(
        None, kinds.MATRIX, "Centres to start from, in the input's units. They keep their order."
    )
    num_restarts: int | None = setting(
        None,
        whole(1, 1000),
        "Starts to try; the best J wins. By default 2, or up to 12 cheap ones if those differ.",
    )
    seed: int = setting(0, whole(), "Seed of every random choice.")
    standardize: bool | str = setting(
        False,
        kinds.BOOLEAN | kinds.AUTO,
        "Z-score each column. 'auto' does so when the columns' spreads differ widely.",
        shapes=True,
    )
    log_cols: list[str | int] | None = setting(
        None, kinds.COLUMNS, "Skewed columns to cluster on sign(x)·log(1 + |x|).", shapes=True
    )
    warm_start: Any = setting(
        None, kinds.MODEL, "A model to continue from. Its k, m, scaling and numbering are kept."
    )
    handle_invalid: str = setting(
        "keep",
        choice("keep", "skip", "error"),
        "A row with null or NaN cells: use its observed cells, leave it out, or stop.",
    )
    mini_batch_fraction: float = setting(
        1.0,
        number("a number above 0 and at most 1", lambda share: 0 < share <= 1),
        "Share of the partitions read per batch. Batches are read until a fresh one agrees.",
    )
    checkpoint_dir: str | None = setting(
        None, kinds.TEXT, "Folder where each pass is recorded, so that a killed fit resumes."
    )
    distance_measure: str = setting(
        "euclidean",
        choice("euclidean", "cosine", "correlation", "mahalanobis"),
        "How rows are compared. 'mahalanobis' (Gustafson-Kessel) learns each cluster's shape.",
        only=("fcm", "possibilistic"),
        shapes=True,
    )
    suppression: float = setting(
        0.0,
        number("a number from 0 to 1", lambda share: 0 <= share <= 1),
        "Share of the other memberships that the winner takes: 0 is FCM, 1 is k-means.",
        only=("fcm", "kernel", "multiview", "deep"),
        shapes=True,
    )
    noise_distance: float | str | None = setting(
        None,
        _LENGTH | kinds.AUTO,
        "Distance of a noise cluster from every row. Rows beyond it hardly pull the centres.",
        only=("fcm", "multiview", "possibilistic"),
        shapes=True,
    )
    view_cols: list[list[str | int]] | None = setting(
        None, kinds.COLUMN_GROUPS, "The columns of each view.", only=("multiview",), shapes=True
    )
    bandwidth: float | str = setting(
        "auto",
        _LENGTH | kinds.AUTO,
        "Width σ of the Gaussian kernel, after scaling. 'auto' follows the landmarks' spacing.",
        only=("kernel",),
        shapes=True,
    )
    num_landmarks: int | None = setting(
        None,
        whole(2, MAX_LANDMARKS),
        "Points that stand for the data in the kernel; by default max(200, 10·k), up to 2,000.",
        only=("kernel",),
        shapes=True,
    )
    typicality_weight: float = setting(
        1.0,
        number("a number from 1e-6 to 1e6", lambda weight: 1e-6 <= weight <= 1e6),
        "How hard typicalities pull the centres, where memberships pull with 1.",
        only=("possibilistic",),
        shapes=True,
    )
    typicality_exponent: float | str = setting(
        "auto",
        number("a number above 1 and at most 100", lambda eta: 1 < eta <= 100) | kinds.AUTO,
        "The fuzzifier η of the typicalities. 'auto' is m, kept between 1.2 and 2.",
        only=("possibilistic",),
        shapes=True,
    )
    latent_size: int = setting(
        10, whole(1, 256), "Features that the encoder learns.", only=("deep",), shapes=True
    )
    hidden_size: int = setting(
        256, whole(1, 1024), "Width of the network's hidden layers.", only=("deep",), shapes=True
    )
    training_steps: int = setting(
        4000, whole(1), "Batches on which the network trains.", only=("deep",), shapes=True
    )
    clustering_weight: float = setting(
        0.1,
        number("a number from 0 to 1,000", lambda weight: 0 <= weight <= 1000),
        "Weight of the fuzzy objective in the network's loss.",
        only=("deep",),
        shapes=True,
    )


@dataclass(frozen=True)
class ColumnSettings(Declared):
    """Which columns of a table are read, and which are added. An empty name adds none."""

    features_col: str = setting("features", kinds.TEXT, "One Vector or numeric array column.")
    features_cols: list[str] | None = setting(
        None, kinds.COLUMNS, "Several numeric, array or Vector columns, in place of featuresCol."
    )
    weight_col: str | None = setting(None, kinds.TEXT, "Column of row weights, 0 or more.")
    prediction_col: str = setting(
        "prediction", kinds.TEXT, "Output: the cluster with the largest membership."
    )
    membership_col: str = setting(
        "membership", kinds.TEXT, "Output: the membership in every cluster."
    )
    distance_col: str | None = setting(
        None, kinds.TEXT, "Output: the distance to the predicted centre, after scaling."
    )
    anomaly_col: str | None = setting(
        None, kinds.TEXT, "Output: how unlike every cluster the row is, from 0 to 1."
    )
    name_col: str | None = setting(None, kinds.TEXT, "Output: the name of the row's cluster.")
    runner_up_col: str | None = setting(None, kinds.TEXT, "Output: the second nearest cluster.")
    margin_col: str | None = setting(
        None, kinds.TEXT, "Output: the largest membership less the runner-up's."
    )
    membership_shape: str = setting(
        "array",
        choice("array", "columns", "long"),
        "Memberships as one array, as a column for each cluster, or as a row for each cluster.",
    )
    min_membership: float = setting(
        0.2,
        number("a number from 0 to 1", lambda share: 0 <= share <= 1),
        "The long shape leaves out smaller memberships, but never a row's largest.",
    )
    cluster_col: str = setting(
        "cluster", kinds.TEXT, "Output of the long shape: the cluster that the membership is in."
    )

    @property
    def outputs(self) -> dict[str, str]:
        """The names of the added columns, by their settings and in their order."""
        cluster = ["cluster"] if self.membership_shape == "long" else []
        order = ["prediction", *cluster, "name", "membership"]
        order += ["runner_up", "margin", "distance", "anomaly"]
        return {f"{kind}_col": name for kind in order if (name := getattr(self, f"{kind}_col"))}
