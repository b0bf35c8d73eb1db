import pytest

from tailrace.core.errors import SettingsError
from tailrace.runtime.config.settings_file import read_settings
from tailrace.runtime.topics import open_broker

SHOP = "pipelines: {shop: {kind: recommend}}\n"


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "tailrace.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_settings(tmp_path / "tailrace.yaml")

    return read


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "expected a mapping with the key `pipelines`"),
        ("state: x", "pipelines: is missing"),
        ("piplines: {}", "unknown key 'piplines'; did you mean 'pipelines'?"),
        ("pipelines: {shop: }", "pipelines.shop: expected a mapping"),
        ("pipelines: {a.b: {kind: recommend}}", "pipelines.a.b: a name is a letter or digit"),
        (
            "pipelines: {shop: {kind: recomend}}",
            "pipelines.shop.kind: 'recomend' is not a kind; did you mean 'recommend'?",
        ),
        (
            "pipelines: {shop: {kind: recommend, modle: isgd}}",
            "pipelines.shop: unknown key 'modle'; did you mean 'model'?",
        ),
        (
            "pipelines: {shop: {kind: recommend, model: isdg}}",
            "shop.model: there is no recommender 'isdg'; did you mean 'isgd'?",
        ),
        ("pipelines: {shop: {kind: recommend, inputs: [{topik: a}]}}", "inputs[0]: unknown key 'topik'; did you mean"),
        ("pipelines: {shop: {kind: recommend, fields: {usr: a}}}", "unknown field 'usr'; did you mean 'user'?"),
        ("pipelines: {shop: {kind: recommend, start: latest}}", "pipelines.shop.start: goes with `topic`"),
        ("pipelines: {shop: {kind: recommend, shards: 2}}", "needs `by`"),
        ("pipelines: {shop: {kind: recommend, topic: tailrace.shop.predictions}}", "own topic"),
        (SHOP + "snapshots: {every: soon}", "snapshots.every: 'soon' is no duration"),
        (SHOP + "state: s3://bucket", "must be a folder"),
        (SHOP + "state: ${NO_SUCH_VARIABLE}", "state: the environment variable NO_SUCH_VARIABLE is not set"),
        (SHOP + SHOP, "line 2: the key 'pipelines' is repeated"),
        (SHOP + "a: &loop [*loop]", "refers to itself"),
        (b"\xff\xff\xff", "not UTF-8"),
    ],
)
def test_an_error_names_the_key(read, text, message):
    with pytest.raises(SettingsError) as raised:
        read(text)
    assert message in str(raised.value)


@pytest.mark.parametrize(
    "text", ["kafka: {sasl.password: [hunter2]}", 'kafka:\n  sasl.password: "hunter2\n', "api_keys: {read: [hunter2]}"]
)
def test_an_error_shows_no_secret(read, text):
    with pytest.raises(SettingsError) as raised:
        read(SHOP + text)
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize(
    ("setting", "message"), [("group.id: mine", "sets this itself"), ("sasl.pasword: x", "sasl.pasword")]
)
def test_kafka_settings_are_checked_before_connecting(read, setting, message):
    with pytest.raises(SettingsError, match=message):
        open_broker(read(SHOP + f"kafka: {{bootstrap.servers: '127.0.0.1:1', {setting}}}"))


def test_variables_are_filled_in_as_text_and_secrets_are_known(read, monkeypatch):
    monkeypatch.setenv("PASSWORD", "a: {b")
    settings = read(SHOP + "kafka:\n  sasl.password: ${PASSWORD}\n  client.id: ${UNSET:-mine}\n")
    assert settings.node.kafka == {"sasl.password": "a: {b", "client.id": "mine"}
    assert settings.secrets() == ["a: {b"]
    assert "a: {b" not in repr(settings)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_is_read(read, tmp_path, encoding):
    settings = read("state: état\r\npipelines:\r\n  shop:\r\n    kind: recommend\r\n".encode(encoding))
    assert settings.state == str(tmp_path / "état")


def test_a_password_in_a_url_or_a_header_is_a_secret(read):
    store = "state: sftp://me:hunter2@files/models\nstate_options: {headers: {Authorization: Basic abc}}\n"
    assert read(SHOP + "kafka: {bootstrap.servers: 'kafka:9092'}\n" + store).secrets() == ["Basic abc", "hunter2"]


def test_a_date_that_does_not_exist_is_refused(read):
    with pytest.raises(SettingsError, match="a date or number that cannot be: day"):
        read("pipelines: {shop: {kind: recommend, topic: clicks, start: 2026-02-30}}")


def test_rivers_setting_on_is_not_read_as_true(read):
    model = "[{feature_extraction.Agg: {on: km, by: zone, how: stats.Mean}}, linear_model.LinearRegression]"
    settings = read(f"pipelines: {{p: {{kind: predict, task: regression, target: y, model: {model}}}}}")
    assert settings.pipelines["p"].kind.settings.model[0]["feature_extraction.Agg"]["on"] == "km"
