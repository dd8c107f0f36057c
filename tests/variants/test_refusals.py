"""A setting that would have no effect, or no meaning, is refused by name."""

import pytest
from variant_cases import blobs

from spark_fcm import DataError, SettingsError
from spark_fcm.sklearn import FCM

X = blobs(60)[0]
VIEWS = {"algorithm": "multiview", "view_cols": [[0, 1], [2, 3]]}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"suppression": 0.5, "noise_distance": "auto"}, "suppression and noiseDistance"),
        ({"algorithm": "possibilistic", "suppression": 0.5}, "suppression .* 'possibilistic'"),
        ({"algorithm": "kernel", "distance_measure": "cosine"}, "distanceMeasure .* 'kernel'"),
        ({"algorithm": "kernel", "noise_distance": 2}, "noiseDistance .* 'kernel'"),
        ({"algorithm": "deep", "distance_measure": "mahalanobis"}, "distanceMeasure .* 'deep'"),
        ({**VIEWS, "distance_measure": "cosine"}, "distanceMeasure .* 'multiview'"),
        ({"bandwidth": 1}, "bandwidth .* belongs to kernel"),
        ({"view_cols": [[0], [1]]}, "viewCols .* belongs to multiview"),
        ({"typicality_weight": 2}, "typicalityWeight .* belongs to possibilistic"),
        ({"latent_size": 3}, "latentSize .* belongs to deep"),
        ({"suppression": 1.5}, "suppression must be"),
        ({"noise_distance": 1e200}, "noiseDistance must be"),
        ({"algorithm": "kernel", "bandwidth": 0}, "bandwidth must be"),
        ({"algorithm": "kernel", "bandwidth": 1e-200}, "bandwidth must be"),
        ({"algorithm": "possibilistic", "typicality_weight": 1e300}, "typicalityWeight must be"),
        ({"algorithm": "kernel", "num_landmarks": 2}, "numLandmarks must be at least k"),
        ({"algorithm": "multiview"}, "at least two views"),
        ({**VIEWS, "view_cols": [[0, 1], [1, 2, 3]]}, "'x1' more than once"),
        ({**VIEWS, "view_cols": [[0], [1, 2]]}, "leaves out 'x3'"),
        ({**VIEWS, "view_cols": [[0, 1], [2, "d"]]}, "viewCols names 'd'"),
    ],
)
def test_settings(settings, message):
    with pytest.raises(SettingsError, match=message):
        FCM(3, **settings).fit(X)


@pytest.mark.parametrize(
    ("measure", "x", "message"),
    [
        ("cosine", X[:, :1], "at least 2 features"),
        ("correlation", X[:, :2], "at least 3 features"),
        ("cosine", [[1, 2], [2, 4], [3, 6], [1, 0]], "only 2 distinct rows"),
        ("mahalanobis", X[:10], "needs 15 distinct rows"),
        ("mahalanobis", X.repeat(100, axis=1), "400 features. Reduce them"),
    ],
)
def test_data(measure, x, message):
    with pytest.raises(DataError, match=message):
        FCM(3, distance_measure=measure).fit(x)
