"""spark-fcm segment"""

import argparse
from dataclasses import dataclass, replace
from typing import Any

from spark_fcm.cli import console
from spark_fcm.cli.console import log
from spark_fcm.cli.failures import Exit
from spark_fcm.cli.job import Job, open_job
from spark_fcm.cli.options import Options
from spark_fcm.cli.output.areas import areas_csv, show_areas
from spark_fcm.cli.output.folder import MODEL, SUMMARY, open_folder
from spark_fcm.cli.output.settings import OutputSettings
from spark_fcm.cli.output.storage import ArrowStorage
from spark_fcm.cli.session import SparkSettings
from spark_fcm.core import kinds
from spark_fcm.core.errors import DataError, SettingsError
from spark_fcm.core.settings import Declared, setting
from spark_fcm.image.files import Failed, Reader, Segmented, Segmenter
from spark_fcm.image.model import ImageModel
from spark_fcm.image.places import Place
from spark_fcm.image.settings import FileSettings, ImageSettings
from spark_fcm.image.sources import AREAS, RESULTS, Listing, Source

_MOST_NAMED = 20


@dataclass(frozen=True)
class SegmentSettings(Declared):
    input: str | None = setting(None, kinds.TEXT, "An image, a folder of them, or a glob.")
    output: str | None = setting(None, kinds.TEXT, "Folder or URI for the results.")
    shared: bool = setting(
        False, kinds.BOOLEAN, "Fit one set of centres to all images, and save it as DIR/model."
    )
    model: str | None = setting(None, kinds.TEXT, "Segment with saved centres, such as out/model.")
    num_partitions: int | None = setting(
        None, kinds.whole(1), "Tasks that share the images; by default four for each core."
    )

    def __post_init__(self) -> None:
        if self.shared and self.model:
            raise SettingsError("--shared fits centres and --model has them. Give only one.")


OPTIONS = Options(
    {
        "the run": SegmentSettings,
        "the classes": ImageSettings,
        "the files": FileSettings,
        "an earlier run": OutputSettings,
        "Spark": SparkSettings,
    },
    without=tuple(OutputSettings.options().keys() - {"output", "overwrite"}),
    defaults={"k": None},
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    OPTIONS.add_flags(parser, positional=("input",))


def run(args: argparse.Namespace) -> int:
    with open_job(args, OPTIONS) as job:
        source = job.required("input", "an image, a folder or a glob")
        location = job.required("output", "--output DIR")
        chosen, files = job.settings(SegmentSettings), job.settings(FileSettings)
        model, settings = _model_and_settings(job, chosen)
        listing = Listing.of(source, Place.of(files.mask) if files.mask else None)
        reader, output = Reader.of(listing.root, files), Place.of(location)
        _refuse_own_input(listing, reader, output)

        root = output.path if output.is_local else location.rstrip("/")
        with open_folder(ArrowStorage(root, output.filesystem, output.path)) as folder:
            folder.claim(RESULTS, RESULTS if job.values.get("overwrite") else ())
            segmenter = Segmenter(reader, settings, model, output / folder.staged(""))
            model, results = _segment(job, chosen, segmenter, listing.sources)
            done = [result for result in results if isinstance(result, Segmented)]
            failed = [result for result in results if isinstance(result, Failed)]
            if done:
                if model:
                    model.save(folder.staged_uri(MODEL))
                folder.write_text(AREAS, areas_csv(done))
                summary = _summary(job, settings, model, listing, done, failed)
                written = folder.publish(summary)

        if done:
            show_areas(done, same_classes=bool(model) or len(done) == 1)
            for warning in summary["warnings"]:
                console.say(f"Warning: {warning}")
            console.say(f"Wrote {', '.join(written)} in {location}")
        for failure in failed[:_MOST_NAMED]:
            console.error(f"{failure.name}: {_with_flags(failure.reason)}")
        if failed and len(results) > 1:
            rest = f"{SUMMARY} names them." if done else "Nothing was written."
            raise DataError(f"{len(failed):,} of {len(results):,} images failed. {rest}")
    return Exit.DATA if failed else Exit.OK


def _model_and_settings(
    job: Job, chosen: SegmentSettings
) -> tuple[ImageModel | None, ImageSettings]:
    given = {name: job.values[name] for name in ImageSettings.options() if name in job.values}
    if not chosen.model:
        job.required("k", "--k, the number of classes, or --model")
        return None, ImageSettings.of(given)
    model = ImageModel.load(chosen.model)
    return model, model.settings(given)


def _refuse_own_input(listing: Listing, reader: Reader, output: Place) -> None:
    replaced = [output / name for name in RESULTS if (output / name).is_folder]
    inputs = [listing.root / each.path for each in listing.sources] + [reader.masks]
    if any(place and entry.holds(place) for entry in replaced for place in inputs):
        raise SettingsError("--output holds the input. Choose another folder.")


def _segment(
    job: Job, chosen: SegmentSettings, segmenter: Segmenter, sources: list[Source]
) -> tuple[ImageModel | None, list[Segmented | Failed]]:
    """A single image is done in this process, with no Java."""
    if len(sources) == 1:
        log.info("Segmenting %s", sources[0].name)
        result, used = segmenter.with_model(sources[0])
        return used if chosen.shared else segmenter.model, [result]
    spark = job.spark
    from spark_fcm.image.folders import Spread

    spread = Spread(spark, sources, chosen.num_partitions)
    if chosen.shared:
        segmenter = replace(segmenter, model=spread.fit(segmenter.reader, segmenter.settings))
    log.info("Segmenting %s images", f"{len(sources):,}")
    return segmenter.model, spread.map(segmenter)


def _with_flags(reason: str) -> str:
    return console.in_job_terms(reason).replace("channel_axis", "--channel-axis")


def _summary(
    job: Job,
    settings: ImageSettings,
    model: ImageModel | None,
    listing: Listing,
    done: list[Segmented],
    failed: list[Failed],
) -> dict[str, Any]:
    warnings = []
    if unsettled := sum(not image.converged for image in done):
        warnings.append(f"The centres of {unsettled:,} images had not converged. Raise --max-iter.")
    if listing.others:
        counts = (f"{count:,} {end or 'with no suffix'}" for end, count in listing.others.items())
        warnings.append(f"Files of other kinds were passed over: {', '.join(counts)}.")
    return {
        "command": "segment",
        "k": settings.k,
        "images": len(done),
        "centers": done[0].centers if model or len(done) == 1 else None,
        "failed": [{"image": each.name, "reason": _with_flags(each.reason)} for each in failed],
        "warnings": warnings,
        "settings": job.recorded_settings(),
        "output": {"files": [path for image in done for path in image.files]},
    }
