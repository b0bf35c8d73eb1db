"""The bibliographic exports that `init` knows."""

from dataclasses import replace

from tailrace.formats.files.exports import Export, Values
from tailrace.formats.mapping import NAMES, split_text

_IDS = "Author(s) ID"


def _people(values: Values) -> set[tuple[str, str]]:
    """Pair Scopus's ids with its short names. There are no pairs if the two columns do not agree."""
    both = [(str(ids), names) for ids, names in zip(values(_IDS), values("Authors"), strict=True) if ids and names]
    rows = [(split_text(ids, ";"), split_text(str(names), NAMES)) for ids, names in both]
    even = [(ids, names) for ids, names in rows if len(ids) == len(names)]
    pairs = {pair for ids, names in even for pair in zip(ids, names, strict=True)}
    agree = len(even) >= 0.98 * len(rows) and 2 * len({id for id, _ in pairs}) > len({name for _, name in pairs})
    return pairs if agree else set()


def _ids_tell_more(values: Values) -> bool:
    """Two people share a short name, or one has two."""
    pairs = _people(values)
    return any(len(set(column)) < len(pairs) for column in zip(*pairs, strict=True))


_SCOPUS = Export(
    "Scopus",
    ["Authors", f"{_IDS}|EID|Author full names"],
    {
        "id": ["EID", "DOI", "Link", "Title"],
        "authors": ["Authors"],
        "keywords": ["Author Keywords"],
        "subjects": ["Index Keywords"],
        "title": ["Title"],
        "abstract": ["Abstract"],
        "affiliations": ["Affiliations"],
        "time": ["Year"],
    },
    always=["Authors"],
)

EXPORTS = [
    replace(
        _SCOPUS,
        fields={**_SCOPUS.fields, "authors": [_IDS, "Authors"], "author_names": ["Authors"]},
        holds=_ids_tell_more,
        note="Its ids tell people apart better than its names do, so the names are only shown.",
    ),
    replace(
        _SCOPUS,
        marks=["Authors", "Author full names"],
        fields={**_SCOPUS.fields, "authors": ["Author full names", "Authors"]},
        holds=lambda values: bool(_people(values)) or not any(values(_IDS)),
    ),
    replace(
        _SCOPUS,
        holds=lambda values: bool(_people(values)),
        note=f"No two people in its first rows share a name. If others may, map authors to {_IDS}, and author_names.",
    ),
    _SCOPUS,
    Export(
        "Web of Science",
        ["PT", "UT", "AU|AF"],
        {
            "id": ["UT"],
            "authors": ["AF", "AU", "CA", "GP", "BE"],
            "keywords": ["DE"],
            "subjects": ["WC", "SC"],
            "title": ["TI"],
            "abstract": ["AB"],
            "affiliations": ["C1"],
            "time": ["PY", "EY"],
        },
    ),
    Export(
        "Web of Science",
        ["UT (Unique WOS ID)|UT (Unique ID)", "Authors|Author Full Names"],
        {
            "id": ["UT (Unique WOS ID)", "UT (Unique ID)"],
            "authors": ["Author Full Names", "Authors", "Group Authors"],
            "keywords": ["Author Keywords"],
            "subjects": ["WoS Categories", "Web of Science Categories", "Research Areas"],
            "title": ["Article Title"],
            "abstract": ["Abstract"],
            "affiliations": ["Addresses", "Affiliations"],
            "time": ["Publication Year"],
        },
    ),
    Export(
        "RIS",
        ["TY", "AU|A1"],
        {
            "id": ["DO", "AN", "UR", "TI", "T1"],
            "authors": ["AU", "A1", "ED", "A2"],
            "keywords": ["KW"],
            "title": ["TI", "T1"],
            "abstract": ["AB", "N2"],
            "affiliations": ["AD"],
            "time": ["PY", "Y1", "DA"],
        },
        always=["TI", "T1"],
    ),
    Export(
        "OpenAlex",
        ["authorships|authorships.author.display_name|authorships.raw_author_name"],
        {
            "id": ["id", "doi"],
            "authors": ["authorships.author.display_name", "authorships.raw_author_name"],
            "keywords": ["keywords.display_name", "keywords.keyword"],
            "subjects": ["topics.display_name", "primary_topic.display_name", "concepts.display_name"],
            "title": ["title", "display_name"],
            "abstract": ["abstract"],
            "affiliations": ["authorships.institutions.display_name"],
            "time": ["publication_date", "publication_year"],
        },
    ),
]
