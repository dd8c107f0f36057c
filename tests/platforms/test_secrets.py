import pytest

from spark_fcm.core.secrets import redact


@pytest.mark.parametrize(
    "text",
    [
        "s3a://AKIA:hunter2@bucket/model",
        "s3a://AKIA:hun/ter+hunter2@bucket/model",
        "sftp://me:p@ss-hunter2@host/model",
        "https://hunter2@host/model",
        "wasbs://box@account.example/model?sv=2024&sig=hunter2",
        "https://host/model?X-Amz-Credential=hunter2&X-Amz-Signature=hunter2",
        "jdbc:sqlserver://host:1433;user=me;password={a b;hunter2}",
        "sc://host:443/;token=hunter2;use_ssl=true",
        "fs.azure.account.key.lake.dfs.core.windows.net=hunter2",
        "nofs://host/token=hunter2/model",
    ],
)
def test_a_secret_is_masked(text):
    assert "hunter2" not in redact(f"Cannot open {text} today")
    assert redact(f"Cannot open {text} today").endswith(" today")


@pytest.mark.parametrize(
    "text",
    [
        "abfss://box@account.dfs.core.windows.net/model",
        "hdfs://namenode:8020/users/me@example/model",
        "/models/store_key=7/day=2025-03-01",
    ],
)
def test_a_path_without_a_secret_stays_usable(text):
    assert redact(text) == text


def test_the_secrets_of_a_uri_are_masked_when_it_is_quoted_in_pieces():
    uri = "nofs://me:hunter2@host/m?sig=abc123/data"
    assert redact("no host me:hunter2@host (abc123)", uri) == "no host me:***@host (***)"
