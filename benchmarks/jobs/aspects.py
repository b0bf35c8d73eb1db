"""The seeds are those of Tables 4 and 7 of Purpura, Masiero and Susto, 2018."""

import pandas as pd

from benchmarks.jobs import Run

ASPECTS = {"AMBIENCE#GENERAL": "ambience", "SERVICE#GENERAL": "service", "FOOD#QUALITY": "food", "FOOD#PRICES": "food"}
SEEDS = {
    ("ambience", ""): "bad beautiful big ceilings chic concept cool cozy cramped dark decor elegant expensive interior"
    " lightning loud modern nice noisy setting trendy uninspired vibe wall",
    ("food", ""): "beef chewy chicken crispy curry drenched dry egg groat moist onions over-cooked pizza pork red"
    " roasted seared shrimp smoked soggy sushi tender tuna undercooked",
    ("service", ""): "attentive chefs efficient employees helpful hostess inattentive knowledgeable making manager"
    " owner packed polite prompt rude staff unfriendly wearing workers",
    ("ambience", "positive"): "beautiful chic cool cozy elegant modern nice trendy winner",
    ("ambience", "negative"): "bad beaten big cramped dark expensive loud noisy uninspired",
    ("food", "positive"): "crispy groat moist red roasted seared smoked tender winner",
    ("food", "negative"): "beaten chewy drenched dry over-cooked soggy undercooked",
    ("service", "positive"): "attentive efficient helpful knowledgeable polite prompt winner",
    ("service", "negative"): "beaten inattentive making packed rude unfriendly wearing",
}


def _prepare(data, work):
    table = pd.read_json(data / "jobs/semeval2016-restaurants.jsonl.gz", lines=True, dtype=False)
    table["labels"] = [
        [f"{ASPECTS[each['category']]}:{each['polarity']}" for each in opinions if each["category"] in ASPECTS]
        for opinions in table.pop("opinions")
    ]
    table[table["labels"].map(bool)].to_json(work / "reviews.jsonl", orient="records", lines=True)
    rows = [(aspect, word, polarity) for (aspect, polarity), words in SEEDS.items() for word in words.split()]
    pd.DataFrame(rows, columns=["aspect", "word", "polarity"]).to_csv(work / "seeds.csv", index=False)


def _polarity(result):
    return ", ".join(f"{name} {value:.3f}" for name, value in result["details"].items() if "polarity" in name)


RUNS = [
    Run(label, f"{{work}}/reviews.jsonl --seeds {{work}}/seeds.csv --labels labels {flags}", _prepare, _polarity)
    for label, flags in (("SemEval-2016 restaurants", ""), ("as in the paper", "--rounds 100 --extend 2 --no-lexicon"))
]
