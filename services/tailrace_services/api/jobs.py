"""The runs of offline jobs."""

from typing import Annotated

from fastapi import APIRouter, Depends, Query

from tailrace.jobs.announcements import JobRun
from tailrace.sdk.routes import Answer
from tailrace_services.api.access import Access
from tailrace_services.node.node import Node


class Jobs(Answer):
    jobs: list[JobRun]
    """Newest first."""


def job_routes(node: Node, access: Access) -> APIRouter:
    router = APIRouter(tags=["jobs"], dependencies=[Depends(access.read)])

    @router.get("/jobs")
    async def jobs(limit: Annotated[int, Query(ge=1, le=500, description="At most this many.")] = 100) -> Jobs:
        """The latest runs of `tailrace job` with these settings, each as it was last announced."""
        latest = {run.id: run for run in node.jobs.items()}
        return Jobs(jobs=list(reversed(latest.values()))[:limit])

    return router
