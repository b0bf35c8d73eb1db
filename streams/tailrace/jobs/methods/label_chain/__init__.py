"""`tailrace job label-chain`."""

from pydantic import Field

from tailrace.jobs.job import Job, run_of
from tailrace.jobs.label_options import LabelOptions
from tailrace.jobs.options import KeepOptions
from tailrace.offline.choices import SetDistance


class Options(LabelOptions, KeepOptions):
    """Predict a set of labels for each row, deciding the surest label first and letting it inform the rest.

    The limits are 3,000,000 values, once each category is a column, and 100,000,000 for rows times trees times ten more
    than the number of labels.
    """

    measure: SetDistance = "f1"
    """What to do well at: a row's F1, its Jaccard index (accuracy), its whole set (subset) or each label (hamming)."""
    cut: float | None = Field(None, gt=0, lt=1)
    """The probability from which a label is predicted. Otherwise each method's is tuned for --measure."""
    trees: int = Field(100, ge=10, le=2000)
    """The number of random trees."""
    label_share: float = Field(0.2, ge=0, le=0.5)
    """The share of a tree's tests that ask about a label, and not a feature."""
    fixed_orders: int = Field(3, ge=0, le=20)
    """How many random fixed orders of the labels to compare with, on the same trees."""


JOB = Job(
    Options,
    run_of(__name__),
    example="songs.csv --labels 'mood_*' --keep best",
    method='A reconstruction after Kulessa and Loza Mencía, "Dynamic Classifier Chain with Random Decision'
    ' Trees", 2018',
)
