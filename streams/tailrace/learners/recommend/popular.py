"""The baseline that every other recommender has to beat."""

from tailrace.learners.recommend.runs import RunLearner


class Popular(RunLearner, takes_runs=True):
    """Recommends the items with the most events lately. It takes the parameters of `Recommender`.

    Examples
    --------
    >>> model = Popular()
    >>> for user, item in [("ann", "tea"), ("bob", "tea"), ("bob", "jam"), ("cat", "tea")]:
    ...     model.learn_one(user, item)
    >>> model.recommend("dan").items
    ['tea', 'jam']
    >>> model.recommend("ann")
    Recommendation(items=['jam'], scores=[0.9999], source='popular')
    """
