"""The public estimators and their models. Their Params come from the declared settings."""

from spark_fcm.core.settings import ColumnSettings, Settings
from spark_fcm.ml.estimator import BaseEstimator
from spark_fcm.ml.model import BaseModel
from spark_fcm.recipe import refuse_foreign


class FuzzyCMeans(BaseEstimator, algorithm="fcm"):
    """Fuzzy C-Means: k centres, and for each row a membership in every cluster.

    >>> model = FuzzyCMeans(k=3, featuresCols=["recency", "frequency", "spend"]).fit(df)
    >>> model.transform(df).select("prediction", "membership")

    Every Param is a keyword argument; `explainParams()` lists them.
    """


class FuzzyCMeansModel(BaseModel, algorithm="fcm"):
    """A fitted `FuzzyCMeans`."""


class KernelFuzzyCMeans(BaseEstimator, algorithm="kernel"):
    """Fuzzy C-Means for clusters that no straight boundary separates."""


class KernelFuzzyCMeansModel(BaseModel, algorithm="kernel"):
    """A fitted `KernelFuzzyCMeans`."""


class MultiViewFuzzyCMeans(BaseEstimator, algorithm="multiview"):
    """Fuzzy C-Means on several groups of columns, `viewCols`, with a learnt weight for each."""


class MultiViewFuzzyCMeansModel(BaseModel, algorithm="multiview"):
    """A fitted `MultiViewFuzzyCMeans`."""


class PossibilisticFuzzyCMeans(BaseEstimator, algorithm="possibilistic"):
    """Fuzzy C-Means in which untypical rows hardly pull the centres."""


class PossibilisticFuzzyCMeansModel(BaseModel, algorithm="possibilistic"):
    """A fitted `PossibilisticFuzzyCMeans`."""


class DeepFuzzyCMeans(BaseEstimator, algorithm="deep"):
    """Fuzzy C-Means on the features of an autoencoder that is trained along with it."""


class DeepFuzzyCMeansModel(BaseModel, algorithm="deep"):
    """A fitted `DeepFuzzyCMeans`."""


def estimator_for(settings: Settings, columns: ColumnSettings) -> BaseEstimator:
    """The estimator with the settings that were given. A warm start brings its algorithm."""
    algorithm = settings.algorithm
    if "algorithm" not in settings.given and hasattr(settings.warm_start, "fitted_"):
        algorithm = settings.warm_start.fitted_.summary.algorithm
    refuse_foreign(settings, algorithm)
    kind = BaseEstimator.of_algorithm[algorithm]
    given = {name: getattr(group, name) for group in (settings, columns) for name in group.given}
    return kind(**{o.param: given[o.name] for o in kind.options.values() if o.name in given})


def load_model(path: str) -> BaseModel:
    """A saved model of any algorithm."""
    return BaseModel.load(path)
