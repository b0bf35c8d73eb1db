import json

import pytest

from tailrace.core.errors import BadFile
from tailrace.core.fields import FieldSpec, Schema
from tailrace.core.limits import Limits
from tailrace.formats.files.proposal import propose_mapping
from tailrace.formats.files.tables import Table
from tailrace.kinds.predict.proposal import propose_ignored, propose_target
from tests.formats.reading import DAY, FEATURES, MARCH_15, PAPERS, Reading

SHOP = Schema(
    {
        "user": FieldSpec("id", "Who", True, ("customer", "session_id")),
        "item": FieldSpec("id", "What", True, ("sku", "movie_id")),
    }
)
DOCUMENTS = Schema({"text": FieldSpec("text", "The document", True, ("body",))})


@pytest.fixture
def propose(write):
    def propose(content, schema):
        path = write(content)
        with Table(path, Limits()) as table:
            proposal = propose_mapping(table, schema)
        events = Reading(path, schema, **proposal.settings).events
        assert all(isinstance(event, dict) for event in events)
        return proposal.settings, " ".join(proposal.guesses), events

    return propose


def test_columns_are_found_by_their_usual_names(propose):
    settings, said, _ = propose("userId,movieId,rating,timestamp\n1,2,4.5,964982703\n", SHOP)
    assert settings == {"fields": {"user": "userId", "item": "movieId", "time": "timestamp"}}
    assert "user comes from userId." in said
    assert "Not used: rating." in said


def test_a_file_in_our_own_names_needs_no_mapping(propose):
    assert propose("user,item,time\n1,2,2024-03-15\n", SHOP)[0] == {}


def test_a_column_with_gaps_is_backed_by_the_next(propose):
    settings, _, _ = propose("CustomerID,Customer,Session ID,SKU,InvoiceDate\n1,,s1,a,2024-03-15\n2,c,s2,b,\n", SHOP)
    assert settings["fields"] == {"user": ["Customer", "Session ID"], "item": "SKU", "time": "InvoiceDate"}


def test_nested_json(propose):
    record = {"customer": {"tier": "gold", "id": 7}, "line": {"sku": "a"}, "meta": {"ts": MARCH_15 * 1000}}
    settings, _, events = propose(json.dumps(record), SHOP)
    assert settings == {
        "fields": {"user": "customer.id", "item": "line.sku", "time": "meta.ts"},
        "time_format": "unix_us",
    }
    assert events[0]["time"] == MARCH_15


def test_unknown_names_are_guessed_from_content_and_flagged(propose):
    settings, said, _ = propose("reviewer,overall,asin\nA1,4.5,B07\n", SHOP)
    assert settings["fields"] == {"user": "reviewer", "item": "asin"}
    assert "so asin is used. Check this." in said
    settings, _, _ = propose("speaker,year,speech\nA. Lincoln,1863,Four score and seven years ago\n", DOCUMENTS)
    assert settings["fields"] == {"text": "speech", "time": "year"}


def test_a_field_that_nothing_fits_is_named(propose):
    with pytest.raises(BadFile, match=r"no column looks like authors .* The columns are: id, x"):
        propose("id,x\n1,2\n", PAPERS)
    with pytest.raises(BadFile, match="no rows"):
        propose("id,authors\n", PAPERS)


@pytest.mark.parametrize(
    ("times", "time_format", "sure"),
    [
        (["15/03/2024", "01/04/2024"], "%d/%m/%Y", True),
        (["3/15/24 0:00", "4/1/24 9:30"], "%m/%d/%y %H:%M", True),
        (["15-Mar-24", "16-Mar-24"], "%d-%b-%y", True),
        (["45366", "45367"], "excel", False),
    ],
)
def test_time_formats(propose, times, time_format, sure):
    settings, said, events = propose("user,item,Date\n" + "".join(f"a,b,{time}\n" for time in times), SHOP)
    assert (settings["time_format"], events[0]["time"], "Check this" not in said) == (time_format, MARCH_15, sure)


def test_dates_in_either_order_are_read_so_that_rows_follow_closely(propose):
    _, said, events = propose("user,item,time\na,b,04/01/2024\na,b,04/02/2024\n", SHOP)
    assert events[1]["time"] - events[0]["time"] == DAY
    assert 'could also be "%d/%m/%Y". Check this.' in said


def test_each_list_gets_its_own_separator(propose):
    settings, _, events = propose('id,authors,keywords\n1,"Hopper G., Turing A.",a; b\n2,Lovelace A.,c\n', PAPERS)
    assert settings["split"] == {"authors": ",", "keywords": ";"}
    assert events[0]["authors"] == ["Hopper G.", "Turing A."]
    assert propose('id,authors\n1,"Hopper, G."\n', PAPERS)[2][0]["authors"] == ["Hopper, G."]


def test_among_features_a_year_or_a_duration_is_not_the_time(propose):
    assert propose("year,Time,y\n1999,12,1\n", FEATURES)[2] == [{"year": 1999, "time_value": 12, "y": 1}]


def test_a_decimal_mark_in_doubt_is_flagged(propose):
    settings, said, events = propose("x;y\n1.234;1\n", FEATURES)
    assert (settings["decimal"], events[0]["x"], "Check this" in said) == (",", 1234, True)


def test_a_target_and_what_would_mislead_a_model(write):
    rows = (
        f"{i},2024-03-{i + 1:02d},2024-04-01,n{i},{i * 37},{i % 3},{i * i},{i % 5},{i * i + i % 5}" for i in range(30)
    )
    path = write("row,day,due,name,order_id,season,casual,members,total\n" + "\n".join(rows))
    with Table(path, Limits()) as table:
        assert propose_target(table, None).settings == {"task": "regression", "target": "total"}
        assert propose_target(table, "Season").settings == {"task": "classification", "target": "season"}
        with pytest.raises(BadFile, match="did you mean 'total'"):
            propose_target(table, "totl")
        proposal = propose_mapping(table, Schema({}, "auto"), reserved=["total"])
        propose_ignored(table, "total", proposal)
    assert proposal.settings == {
        "fields": {"time": "day"},
        "ignore": ["row", "due", "name", "order_id", "casual", "members"],
    }
