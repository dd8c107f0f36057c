import json

import numpy as np
from image_cases import shapes
from PIL import Image

from spark_fcm.cli.main import main


def test_a_folder_gets_shared_centres_where_nothing_may_be_cached(serverless, tmp_path):
    truths = {"whole": shapes(32), "bright": np.maximum(shapes(32), 1)}
    for name, truth in truths.items():
        Image.fromarray(np.uint8([20, 90, 200])[truth]).save(tmp_path / f"{name}.png")
    out = tmp_path / "out"
    assert main(["segment", str(tmp_path), "--k", "3", "--shared", "--output", str(out)]) == 0
    centers = json.loads((out / "summary.json").read_text())["centers"]
    np.testing.assert_allclose(centers, [[20], [90], [200]])
    for name, truth in truths.items():
        np.testing.assert_array_equal(Image.open(out / f"labels/{name}.png"), truth)
