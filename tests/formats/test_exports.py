"""What `init` makes of the files of well-known programs. Every sample is made up."""

import csv
import io
import json

import pytest

from tailrace.core.errors import BadFile
from tailrace.core.inputs import FieldMapping
from tailrace.core.limits import Limits
from tailrace.core.times import parse_time
from tailrace.formats.files.tables import Table
from tailrace.kinds.experts.events import SCHEMA
from tailrace.kinds.recommend.events import INTERACTION_SCHEMA
from tailrace_services.cli.init_from import propose
from tests.formats.reading import MARCH_15, Reading
from tests.support import Project

WOS = """FN Clarivate Analytics Web of Science
VR 1.0
PT J
AU Alder, J
   Birch, MK
AF Alder, Jane
   Birch, Mo K.
TI Soil carbon, and
   where it goes
DE soil carbon; dry
   grassland
ID MODEL
PY 2015
UT WOS:1
ER

EF
"""
RIS = """Provider: a publisher

TY  - JOUR
AU  - Alder, Jane
AU  - Birch, Mo K.
T1  - Soil carbon, and
where it goes
KW  - soil carbon
dry grassland
PY  - 2015///
ER  -
"""


def lines(*records):
    return "\n".join(map(json.dumps, records))


def table(*rows):
    csv.writer(text := io.StringIO()).writerows(rows)
    return text.getvalue()


@pytest.fixture
def init(write):
    def init(content, kind="recommend", **given):
        path = write(content, "export")
        proposal = propose(path, kind, None, None, FieldMapping(**given))
        mapping = {key: value for key, value in proposal.settings.items() if key in FieldMapping.model_fields}
        events = Reading(path, INTERACTION_SCHEMA if kind == "recommend" else SCHEMA, **mapping).events
        return [event for event in events if event is not None], " ".join(proposal.guesses)

    return init


def ga4(name, *items):
    when = {"event_date": "20240315", "event_timestamp": str(MARCH_15 * 1000)}
    return when | {"event_name": name, "user_pseudo_id": "ada", "items": [{"item_id": item} for item in items]}


def segment(name, user=None, **properties):
    who = {"userId": user, "anonymousId": "x" if user else "ada"}
    return {"type": "track", "event": name, "timestamp": "2024-03-15T00:00:00Z", "properties": properties} | who


def snowplow(name, *items):
    prefix = "com_snowplowanalytics_snowplow_ecommerce"
    return {
        "domain_userid": "ada",
        "user_id": None,
        "collector_tstamp": "2024-03-15 00:00:00.000",
        f"unstruct_event_{prefix}_snowplow_ecommerce_action_1": {"type": name},
        f"contexts_{prefix}_product_1": [{"id": item} for item in items],
    }


def enriched(name, sku=""):
    cells = {0: "shop", 3: "2024-03-15 00:00:00.000", 5: name, 15: "ada", 68: sku, 126: name}
    return "\t".join(cells.get(index, "") for index in range(131)) + "\n"


GA4 = [ga4("page_view"), ga4("view_item_list", "x", "y"), ga4("view_item", "a"), ga4("purchase", "b", "c")]
SHOPS = {
    "Google Analytics 4": lines(*GA4),
    "Google Analytics 4, as CSV": table(GA4[0], *([*list(row.values())[:-1], json.dumps(row["items"])] for row in GA4)),
    "Segment": lines(
        segment("Signed Up"),
        segment("Product Viewed", product_id="a"),
        segment("Product Removed", product_id="x"),
        segment("Order Completed", "ada", products=[{"product_id": "b"}, {"product_id": "c"}]),
    ),
    "Snowplow": lines(snowplow("list_view", "x"), snowplow("product_view", "a"), snowplow("transaction", "b", "c")),
    "Snowplow, enriched": enriched("page_view") + "".join(enriched("transaction_item", sku) for sku in "abc"),
    "RecBole": "item_id:token\tuser_id:token\ttimestamp:float\n" + "".join(f"{i}\tada\t1710460800\n" for i in "abc"),
    "RecBole, with labels": "item_id:token\tuser_id:token\ttimestamp:float\tlabel:float\n"
    + "".join(f"{i}\tada\t1710460800\t{int(i != 'x')}\n" for i in "axbc"),
    "Segment, from a warehouse": table(
        ["anonymous_id", "event", "product_id", "timestamp"],
        *(["ada", "product_removed" if i == "x" else "product_viewed", i, "2024-03-15"] for i in "axbc"),
    ),
    "Snowplow, structured": table(
        ["domain_userid", "collector_tstamp", "se_action", "se_label"],
        *(["ada", "2024-03-15", "remove-from-basket" if i == "x" else "add-to-basket", i] for i in "axbc"),
    ),
    "Shopify": lines(
        {
            "user_id": 7,
            "customer": {"id": "ada"},
            "created_at": "2024-03-15T00:00:00Z",
            "line_items": [{"product_id": i} for i in "abc"],
        }
    ),
    "Metarank": lines(
        {"event": "item", "id": "1", "item": "x", "timestamp": str(MARCH_15)},
        *(
            {"event": "interaction", "id": i, "ranking": "r", "user": "ada", "item": i, "timestamp": str(MARCH_15)}
            for i in "abc"
        ),
    ),
}


@pytest.mark.parametrize("name", SHOPS)
def test_a_shops_export_gives_its_interactions(init, name):
    events, said = init(SHOPS[name])
    assert [(each["user"], each["item"], each["time"]) for each in events] == [("ada", i, MARCH_15) for i in "abc"]
    assert f"This is an export of {name.partition(',')[0]}." in said


def test_a_file_with_no_header_is_told_to_name_its_columns(init):
    with pytest.raises(BadFile, match="looks like data; if it is, name the `columns`"):
        init("".join(f"B00{n},A{n}X,C{n}Y,5.0\n" for n in range(9)))


def test_movielens_has_no_header_so_its_columns_are_flagged(init):
    events, said = init("1::20::5::1710460800\n2::30::4::1710460800\n")
    assert events[0] == {"user": "1", "item": "20", "time": MARCH_15}
    assert "the order of its columns is a guess. Check this." in said


def test_any_list_of_products_is_spread(init):
    events, _ = init(json.dumps({"orders": [{"customer": 1, "lines": [{"sku": "a"}, {"sku": "b"}]}] * 2}))
    assert [event["item"] for event in events] == ["a", "b", "a", "b"]


OPENALEX = {
    "id": "https://openalex.org/W1",
    "title": "Soil carbon, and where it goes",
    "publication_date": "2015-01-01",
    "authorships": [
        {"author": {"id": f"https://openalex.org/A{n}", "display_name": name}}
        for n, name in enumerate(["Alder, Jane", "Birch, Mo K."])
    ],
    "keywords": [{"id": "https://openalex.org/k", "display_name": name} for name in ("soil carbon", "dry grassland")],
}


@pytest.mark.parametrize(
    "content",
    [WOS, WOS.replace("\n", "\r\n").encode("utf-8-sig"), RIS, json.dumps({"meta": {}, "results": [OPENALEX]})],
    ids=["Web of Science", "from Windows", "RIS", "OpenAlex"],
)
def test_a_bibliography_gives_names(init, content):
    [paper], _ = init(content, "experts")
    assert (paper["authors"], paper["keywords"]) == (["Alder, Jane", "Birch, Mo K."], ["soil carbon", "dry grassland"])
    assert (paper["title"], paper["time"]) == ("Soil carbon, and where it goes", parse_time(2015))


@pytest.mark.parametrize(("content", "end"), [(WOS, "ER\n"), (RIS, "ER  -\n")])
def test_a_tagged_record_that_is_cut_short_or_too_large_costs_only_itself(write, content, end):
    joined = content.replace(end, "") + content.replace("Soil", "Soil\n   " * 200) + content + content.partition(end)[0]
    with Table(write(joined), Limits(event_bytes=500)) as found:
        outcomes = [type(entry) is bytes or entry.error.reason[:20] for _, entry in found.entries()]
    assert outcomes == ["the record has no li", "the event is larger ", True, "the record has no li"]


def scopus(*rows, full=False):
    header = ["Authors", "Author(s) ID", "Author full names"][: 2 + full]
    nobody = ["[No author name available]", "[No author id available]", ""][: 2 + full]
    return table([*header, "Title", "Year", "EID"], *([*row, "Soil", 2015, n] for n, row in enumerate([*rows, nobody])))


def test_scopus_with_commas_between_and_within_names(init):
    events, _ = init(scopus(["Alder, J., Birch, M.K.", "1;2;"], ["Cedar, J.", "3;"]), "experts")
    assert [each["authors"] for each in events] == [
        ["Alder, J.", "Birch, M.K."],
        ["Cedar, J."],
        ["[No author name available]"],
    ]


@pytest.mark.parametrize("names", ["Wang, Y., Li, X.", "Wang Y., Li X.", "Wang Y.; Li X."])
def test_scopus_ids_tell_namesakes_apart(init, names):
    events, said = init(scopus([names, "1;2;"], [names, "3; 2"]), "experts")
    assert [each["authors"] for each in events[:2]] == [["1", "2"], ["3", "2"]]
    assert [name.replace(",", "") for name in events[0]["author_names"]] == ["Wang Y.", "Li X."]
    assert "3 of the first 3 rows are accepted" in said


def test_scopus_full_names_come_before_short_ones(init):
    events, said = init(scopus(["Wang Y.; Li X.", "1; 2", "Wang, Yi (1); Li, Xu (2)"], full=True), "experts")
    assert events[0]["authors"] == ["Wang, Yi (1)", "Li, Xu (2)"]
    assert "2 of the first 2 rows are accepted" in said


@pytest.mark.parametrize(
    ("cell", "authors"),
    [("Ann Li, Bo Wu and Cy Ho", ["Ann Li", "Bo Wu", "Cy Ho"]), ("Li, Ann and Wu, Bo", ["Li, Ann", "Wu, Bo"])],
)
def test_authors_joined_by_and(init, cell, authors):
    assert init(table(["id", "authors"], [1, cell]), "experts")[0][0]["authors"] == authors


def test_columns_that_cannot_be_told_apart_are_asked_for(init):
    content = "a,b,c\nx1,y1,z1\nx2,y2,z2\n"
    with pytest.raises(BadFile, match=r"several columns could be user .*: a, b, c. Say which, as in --field user=a"):
        init(content)
    assert init(content, fields={"user": "c", "item": "a"})[0][0] == {"user": "z1", "item": "x1"}


def test_init_fails_and_writes_nothing_when_most_rows_do(tmp_path):
    project = Project(tmp_path, {})
    project.config.unlink()
    (tmp_path / "clicks.txt").write_text("ann|tea\nbo|\ncy|\n")
    result = project.cli("init", "--from", "clicks.txt", "--columns", "user,item", check=False)
    assert (result.returncode, project.config.exists()) == (1, False)
    assert "1 of the first 3 rows are accepted" in result.stderr
