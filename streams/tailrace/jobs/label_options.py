"""The options of jobs whose target is a set of labels."""

from pydantic import Field

from tailrace.jobs.options import FeatureOptions

__all__ = ["LabelOptions"]


class LabelOptions(FeatureOptions):
    labels: list[str] = Field(min_length=1)
    """A yes-or-no column for each label, as names or patterns such as 'tag_*'. Or one column that lists labels."""
    min_label_rows: int = Field(5, ge=1)
    """Leave out a label that fewer rows have."""
    max_labels: int = Field(50, ge=2, le=200)
    """Keep only so many labels, the commonest."""
    folds: int = Field(5, ge=2, le=100)
    """The number of folds in cross-validation."""
