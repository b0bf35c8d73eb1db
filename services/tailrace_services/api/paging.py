"""The arguments by which alerts and dead letters are paged."""

from typing import Annotated

from fastapi import Query

GREATEST_OFFSET = 2**63 - 1

After = Annotated[
    int, Query(ge=-GREATEST_OFFSET, le=GREATEST_OFFSET, description="Only those with a greater `offset`.")
]
Before = Annotated[int | None, Query(ge=0, le=GREATEST_OFFSET, description="Only those with a smaller `offset`.")]
Limit = Annotated[int, Query(ge=1, le=5000, description="At most this many: the latest, or the first after `after`.")]
