"""`tailrace job label-features`."""

from pydantic import Field

from tailrace.jobs.job import Job, run_of
from tailrace.jobs.label_options import LabelOptions
from tailrace.offline.choices import SetDistance


class Options(LabelOptions):
    """Rank the features that bear on a set of labels, including those that matter only together.

    The limits are 2,000 features and 5,000,000 values.
    """

    distance: SetDistance = "hamming"
    """How two sets differ: label by label (hamming), by Jaccard index (accuracy), by F1, or at all (subset)."""
    neighbours: int = Field(30, ge=1, le=100)
    """How many of the nearest rows a row is compared with, up to a quarter of all."""
    sample: int = Field(1000, ge=10, le=5000)
    """The most rows whose neighbours are looked up. More give steadier weights."""
    top: int | None = Field(None, ge=1)
    """How many of the best features to try in a forest. Otherwise a third of them, up to 20."""
    shuffles: int = Field(199, ge=19, le=10_000)
    """How often to shuffle the labels, to learn what chance gives."""
    copies: int = Field(3, ge=0, le=100)
    """How often to rank the features among shuffled copies of themselves."""


JOB = Job(
    Options,
    run_of(__name__),
    example="songs.csv --labels 'mood_*' --top 10",
    method='A reconstruction after Petković, Kocev and Džeroski, "Feature Ranking with Relief for Multi-label'
    ' Classification", 2018',
)
