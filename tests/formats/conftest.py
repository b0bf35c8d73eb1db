import pytest

from tests.formats.reading import Reading


@pytest.fixture
def write(tmp_path):
    def write(content, name="events.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return str(path)

    return write


@pytest.fixture
def read(write):
    return lambda content, schema, name="events.csv", **options: Reading(write(content, name), schema, **options)
