import jsonschema
import pytest

from tailrace.runtime.config.json_schemas import pipeline_schemas, shared_schemas
from tests.cases import all_cases
from tests.support import Feed

CASES = [case for case in all_cases() if case.crash]


@pytest.mark.parametrize("case", CASES, ids=[case.name for case in CASES])
def test_real_settings_events_and_outputs_fit_their_schemas(case):
    feed = Feed(case.settings)
    feed.send(*case.streams(), *case.invalid)
    schemas = shared_schemas() | pipeline_schemas(feed.pipeline)
    documents = {"settings": [{"pipelines": {"p": case.settings}}], "p.predictions": feed.predictions[-20:]}
    documents |= {"alert": feed.alerts, "dead-letter": feed.dead_letters}
    for stream, fields in case.streams()[:200]:
        if stream != "commands" and fields is not None:
            documents.setdefault(f"p.{stream}", []).append(fields)
    for name, examples in documents.items():
        jsonschema.Draft202012Validator.check_schema(schemas[name])
        for example in examples:
            jsonschema.Draft202012Validator(schemas[name]).validate(example)


def test_the_schemas_refuse_what_tailrace_refuses():
    schemas = shared_schemas() | pipeline_schemas(Feed({"kind": "recommend"}).pipeline)
    wrong = {"settings": {"pipelines": {"p": {"kind": "recommend", "modle": "isgd"}}}, "p.events": {"user": "ann"}}
    for name, document in wrong.items():
        with pytest.raises(jsonschema.ValidationError):
            jsonschema.validate(document, schemas[name])
