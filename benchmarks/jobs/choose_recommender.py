from benchmarks.jobs import Run

RUNS = [
    Run("the authors' 38 sets, item recommenders", "{data}/jobs/cf-selection-item.csv"),
    Run("the authors' 38 sets, rating predictors", "{data}/jobs/cf-selection-rating.csv"),
    Run("Online Retail", "{data}/online-retail.csv.gz --repeats", describe=lambda result: result["summary"]),
]
