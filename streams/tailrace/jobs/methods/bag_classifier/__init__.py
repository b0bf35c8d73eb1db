"""`tailrace job bag-classifier`."""

from pydantic import Field

from tailrace.jobs.job import Job, run_of
from tailrace.jobs.options import KeepOptions, TargetOptions
from tailrace.offline.choices import Pooling, Representation


class Options(TargetOptions, KeepOptions):
    """Classify bags of rows, such as a machine's day or a customer's orders, when only whole bags have labels.

    Each row names its bag. A bag's label may be on any of its rows, and bags with no label are predicted. The limit
    is 50,000,000 for rows times features times classes.
    """

    bag: str
    """The column that says which bag a row is in."""
    representation: Representation = "errors"
    """What stands for a row: the errors of each class's autoencoder, their bottleneck code, or the row itself."""
    pooling: Pooling = "vote"
    """Classify the bag's mean, or classify each row and then the shares of their votes."""
    bottleneck: float = Field(0.1, gt=0, le=1)
    """The width of the autoencoders, as a share of the features."""
    deep: bool = False
    """Use three hidden layers rather than one."""
    noise: float = Field(0.1, ge=0)
    """The noise added to standardised rows in training."""
    dropout: float = Field(0.0, ge=0, lt=1)
    """The share of input values that are hidden in training."""
    max_epochs: int = Field(100, ge=1, le=10_000)
    """Training stops earlier once four epochs gain less than 1%."""


JOB = Job(
    Options,
    run_of(__name__),
    example="readings.csv --bag machine_day --target failed",
    method='Kauschke, Mühlhäuser and Fürnkranz, "Leveraging Reproduction-Error Representations for Multi-Instance'
    ' Classification", 2018',
    apply=run_of(__name__, "apply"),
)
