"""The runs of offline jobs."""

from typing import Annotated

from fastapi import APIRouter, Depends, Query
from fastapi.responses import HTMLResponse

from tailrace.jobs.announcements import PLOTLY_MARK
from tailrace_services.answers import Jobs
from tailrace_services.api.access import Access
from tailrace_services.console.assets import PLOTLY, REPORT_POLICY
from tailrace_services.node.node import Node


def job_routes(node: Node, access: Access) -> APIRouter:
    router = APIRouter(tags=["jobs"], dependencies=[Depends(access.read)])

    @router.get("/jobs")
    def jobs(limit: Annotated[int, Query(ge=1, le=500, description="At most this many.")] = 100) -> Jobs:
        """The latest runs of `tailrace job` with these settings."""
        return Jobs(jobs=node.jobs.latest(limit))

    @router.get("/jobs/{id}/report", response_class=HTMLResponse)
    def job_report(id: str) -> HTMLResponse:
        """The report of a finished run, as one page."""
        page = node.jobs.report(id).replace(PLOTLY_MARK.encode(), PLOTLY.read_bytes(), 1)
        return HTMLResponse(page, headers={"Content-Security-Policy": REPORT_POLICY})

    return router
