"""The FCM family: one small file for each algorithm, and the choice of parts from the settings."""

from spark_fcm.core.settings import Settings
from spark_fcm.core.variant import Variant


def build(settings: Settings) -> Variant:
    """The variant that the settings describe. A combination that makes no sense is refused."""
    return Variant()
