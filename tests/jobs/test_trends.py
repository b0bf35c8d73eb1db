import pandas as pd
import pytest

from tailrace.core.errors import TailraceError
from tailrace.offline.trends import TopicTrends

POSTS = pd.DataFrame(
    [
        ("ann", ["r"], ["x"], 3, 1, 100),
        ("bob", ["r", "r"], ["x", "y"], 1, 1, 300),
        ("ann", ["stats"], ["x"], 4, 0, 100),
        ("bob", ["stats"], [], 0, 0, 300),
        ("bob", ["cats"], [], 9, 9, 300),
        ("cy", ["cats"], ["z"], 9, 9, 900),
    ],
    columns=["user", "tags", "links", "likes", "reposts", "followers"],
)


def similarities(**options):
    return dict(TopicTrends("r", min_posts=1, **options).fit(POSTS).tags_[["tag", "similarity"]].to_numpy())


def test_tags_are_compared_by_their_users_and_links():
    assert similarities(link_weight=0) == pytest.approx({"r": 1, "stats": 1, "cats": 0.5})
    assert similarities(link_weight=1) == pytest.approx({"r": 1, "stats": 2 / 5**0.5})
    assert similarities(link_weight=0, similarity="euclidean")["cats"] == pytest.approx(1 / (1 + 2**0.5))


def test_the_papers_cosine_is_1_for_a_single_shared_user():
    assert similarities(link_weight=0, paper=True)["cats"] == 1


def test_each_tag_counts_half_as_much_as_the_one_before():
    model = TopicTrends("r", related=1, min_posts=1).fit(POSTS)
    ann = 2 / 3 * (1 / 2 + 3 / 4 + 1 / 4) / 3 + 1 / 3 * (0 + 1 + 1 / 4) / 3
    assert model.users_.set_index("user")["score"]["ann"] == pytest.approx(ann)
    assert model.links_[["link", "followers", "posts"]].to_numpy().tolist() == [["x", 400, 3], ["y", 300, 1]]


def test_a_rare_tag_is_left_out():
    assert TopicTrends("r", min_posts=3).fit(POSTS).tags_["tag"].tolist() == ["r"]


def test_a_tag_that_is_never_used_with_the_topics_is_not_related():
    rows = [("ann", ["r"])] * 6 + [("ann", ["cats"])] * 6 + [("bob", ["r", "stats"])] * 3
    posts = pd.DataFrame(rows, columns=["user", "tags"]).assign(links=[[]] * 15, likes=1, reposts=0, followers=0)
    assert TopicTrends("r").fit(posts).tags_["tag"].tolist() == ["r", "stats"]
    assert TopicTrends("cats").fit(posts).tags_["tag"].tolist() == ["cats"]
    assert "cats" in TopicTrends("r", paper=True).fit(posts).tags_["tag"].tolist()


@pytest.mark.parametrize("column", ["text", "links"])
def test_cut_off_links_are_not_ranked(run, column):
    cut = [
        "http://t.co\u2026",
        "http://t.c",
        "https://t.co/",
        "http://t.co/Ab ...",
        "http://t.\u2026",
        "http://ow.ly/x...",
    ]
    links = [*cut, *cut, "http://a.org/1", "http://a.org/1...", "http://a.org/12", "http://a.org"]
    result = run("trends", [{"user": "u", column: f"See {each}" if column == "text" else [each]} for each in links])
    ranked = [(each["link"], each["posts"]) for each in result["tables"]["links"]]
    assert ranked == [("http://a.org/1", 2), ("http://a.org/12", 1), ("http://a.org", 1)]
    assert "12 links" in result["warnings"][0]


def test_a_cut_off_tag_is_not_counted(run):
    texts = ["So #health\u2026", "On #hea\u2026", "My #health", "Oh #diet... well"]
    result = run("trends", [{"user": "u", "text": text} for text in texts])
    assert "Commonest tags: health (2), diet (1)\n" in result["summary"]


def test_the_job_follows_a_topic_through_time_from_plain_text(run):
    rows = [
        {"by": f"u{user}", "text": f"#Rust and #{other}: https://example.org/a#part.", "likes": user, "time": day}
        for day, other in (("2024-03-01", "wasm"), ("2024-03-02", "gpu"))
        for user in range(6)
    ]
    result = run("trends", rows, tag="#RUST", user="by", period="day")
    assert [(each["period"], each["tags"]) for each in result["tables"]["periods"]] == [
        ("2024-03-01", "rust, wasm"),
        ("2024-03-02", "rust, gpu"),
    ]
    assert (result["tables"]["users"][0]["user"], result["tables"]["links"][0]["link"]) == (
        "u5",
        "https://example.org/a#part",
    )
    assert result["headline"]["scores"]["topic score"] == pytest.approx(1)


def test_with_users_alone_posts_are_counted(run):
    result = run("trends", [{"user": user} for user in "abb"])
    assert [each["score"] for each in result["tables"]["users"]] == pytest.approx([2 / 3, 1 / 3])
    assert "ranked by their posts" in result["warnings"][0]


@pytest.mark.parametrize(
    ("changes", "options", "message"),
    [
        ({}, {"tag": "stat"}, "no post has the tag 'stat'.*stats"),
        ({}, {"likes": "hearts"}, "no column 'hearts'"),
        ({}, {"period": "day"}, "no column 'time'"),
        ({}, {"weights": [0, 0, 0]}, "not all 0"),
        ({"likes": -1}, {}, "likes: is negative"),
        ({"tags": None}, {"tag": "r"}, "has no tags"),
    ],
)
def test_unsuitable_posts_are_refused(run, changes, options, message):
    with pytest.raises(TailraceError, match=message):
        run("trends", POSTS.assign(**changes).to_dict("records"), **options)
