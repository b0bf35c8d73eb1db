"""From a file as people have it to a REST answer, with no editing in between."""

import csv
import json
import random

import pytest
import yaml

from tests.support import Project, wait_for

SCOPUS_COLUMNS = [
    *("Authors", "Author full names", "Author(s) ID", "Title", "Year", "Source title", "Cited by", "DOI", "Abstract"),
    *("Author Keywords", "Index Keywords", "Document Type", "EID"),
]
FIELDS_OF_STUDY = {
    "graphs": (["Erdős P.", "Rényi A.", "Bollobás B."], ["random graphs", "colouring", "matchings", "cliques"]),
    "proteins": (["Hodgkin D.", "Sanger F.", "Perutz M."], ["protein folding", "insulin", "crystals", "enzymes"]),
}


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path, {})
    project.config.unlink()
    return project


def save(project, name, header, rows, encoding="utf-8", **dialect):
    with (project.folder / name).open("w", newline="", encoding=encoding) as file:
        csv.writer(file, **dialect).writerows([header, *rows])


def pipelines(project):
    return yaml.safe_load(project.config.read_text(encoding="utf-8"))["pipelines"]


def test_movielens_ratings(project):
    draw = random.Random(0)
    # Even users watch the films from 100, and odd users those from 200.
    rows = [
        (user, film, draw.choice([3.5, 4.0, 5.0]), 964_982_703 + draw.randrange(10**7))
        for user in range(1, 121)
        for film in draw.sample(range(100 + user % 2 * 100, 120 + user % 2 * 100), 10)
    ]
    save(project, "ratings.csv", ["userId", "movieId", "rating", "timestamp"], rows)
    said = project.cli("init", "--from", "ratings.csv", "--kind", "recommend").stderr
    assert "item comes from movieId" in said
    assert "1,200 of the first 1,200 rows are accepted" in said
    with project.node() as node:
        node.wait_ready()
        assert "out of time order" in project.cli("send", "ratings", "ratings.csv", "--wait").stderr
        assert node.status("ratings")["events"] == 1200
        items = node.http.get("/v1/pipelines/ratings/recommendations?user=120&n=3").json()["items"]
    unseen = {str(film) for film in range(100, 120)} - {str(film) for user, film, *_ in rows if user == 120}
    assert len(items) == 3
    assert set(items) <= unseen


def test_a_scopus_export(project):
    draw = random.Random(0)
    rows = []
    for number in range(60):
        field = draw.choice(list(FIELDS_OF_STUDY))
        authors, keywords = (draw.sample(choices, 2) for choices in FIELDS_OF_STUDY[field])
        names = ["; ".join(authors), "; ".join(f"{author} (7004)" for author in authors), "7004; 7005"]
        source = [
            f'On "{keywords[0]}", part {number}',
            2010 + number // 6,
            "Annals",
            "",
            f"10.1/{number}" * (number % 3),
        ]
        rest = ["[No abstract available]", "; ".join(keywords), field, "Article", f"2-s2.0-{85000 + number}"]
        rows.append([*names, *source, *rest])
    save(project, "scopus.csv", SCOPUS_COLUMNS, rows, "utf-8-sig", quoting=csv.QUOTE_ALL)
    project.cli("init", "--from", "scopus.csv", "--kind", "experts")
    with project.node() as node:
        node.wait_ready()
        project.cli("send", "scopus", "scopus.csv", "--wait")
        assert node.status("scopus")["events"] == 60
        answer = node.http.post("/v1/pipelines/scopus/experts", json={"keywords": ["random graphs"], "n": 3}).json()
    assert {expert["author"] for expert in answer["experts"]} == set(FIELDS_OF_STUDY["graphs"][0])


def test_a_web_of_science_export(project):
    header = ["PT", "AU", "TI", "DE", "ID", "PY", "WC", "UT"]
    rows = [
        ["J", "Erdos, P; Renyi, A", "Graphs", "graphs; trees", "MODEL; GROWTH", 1960, "Maths", f"WOS:{n}"]
        for n in (1, 2)
    ]
    save(project, "savedrecs.txt", header, rows, "utf-16", delimiter="\t")
    project.cli("init", "--from", "savedrecs.txt", "--kind", "experts")
    proposed = pipelines(project)["savedrecs"]
    assert proposed["fields"] == {
        "id": "UT",
        "authors": "AU",
        "keywords": "DE",
        "subjects": "WC",
        "title": "TI",
        "time": "PY",
    }
    assert proposed["split"] == ";"


def test_a_table_to_predict_from(project):
    rows = [(row, f"{row + 1}.03.2024", f"{row % 7},5", row % 2, 3 * row) for row in range(30)]
    save(project, "2024.csv", ["Nr", "Datum", "Wärme", "no", "time"], rows, "cp1252", delimiter=";")
    said = project.cli("init", "--from", "2024.csv", "--kind", "predict", "--target", "time").stderr
    assert pipelines(project)["2024"] == {
        "kind": "predict",
        "task": "regression",
        "target": "target",
        "fields": {"time": "Datum", "target": "time"},
        "ignore": ["Nr"],
    }
    assert "Nr is ignored: it numbers the rows" in said
    assert "30 of the first 30 rows are accepted" in said


def test_yearly_documents_get_yearly_periods(project):
    save(
        project, "talks.csv", ["Year", "Speech"], [(1790 + year, "Fellow citizens of the Senate") for year in range(5)]
    )
    project.cli("init", "--from", "talks.csv", "--kind", "words")
    assert pipelines(project)["talks"] == {
        "kind": "words",
        "fields": {"text": "Speech", "time": "Year"},
        "period": "year",
    }


def test_a_title_and_a_body_are_joined_and_unspaced_text_is_told_to_name_its_language(project):
    rows = [("2024-03-15", f"第{number}号", "今天的台风已经登陆", "wire") for number in range(5)]
    save(project, "news.csv", ["Date", "Title", "Body", "Author"], rows)
    said = project.cli("init", "--from", "news.csv", "--kind", "words").stderr
    proposed = pipelines(project)["news"]
    assert (proposed["text"], proposed["fields"]) == (["Title", "Body"], {"source": "Author", "time": "Date"})
    assert "`language: zh`" in said


def test_a_file_that_does_not_fit_leaves_no_settings_behind(project):
    save(project, "numbers.csv", ["a", "b"], [(0.5, 1.5)])
    result = project.cli("init", "--from", "numbers.csv", "--kind", "words", check=False)
    assert (result.returncode, project.config.exists()) == (1, False)
    assert "no column looks like text" in result.stderr


def test_orders_from_a_file_and_a_request_outlive_a_kill(project):
    def order(user, *skus):
        return {"customer": user, "lines": [{"sku": sku} for sku in skus]}

    (project.folder / "orders.json").write_text(json.dumps({"orders": [order("ann", "a", "b"), order("bo", "b", "c")]}))
    project.cli("init", "--from", "orders.json")
    with project.node() as node:
        node.wait_ready()
        project.cli("send", "orders", "orders.json", "--wait")
        assert node.http.post("/v1/pipelines/orders/events", json=order("cy", "a", "c")).json() == {"accepted": 2}
        assert node.http.post("/v1/pipelines/orders/events", json=order("cy", "b", None)).status_code == 422
        node.kill()
    with project.node() as node:
        node.wait_ready()
        wait_for(lambda: node.status("orders")["events"] == 6)
    published = project.cli("tail", "tailrace.orders.predictions", "--from-start", "--until-end").stdout.splitlines()
    assert len({json.loads(line)["output_id"] for line in published}) == len(published) == 6
