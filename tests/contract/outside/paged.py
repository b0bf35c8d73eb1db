"""A kind of another package that goes beyond the manual's: it has a page, and routes with bodies."""

from pathlib import Path

from pydantic import field_validator
from total import Question, Sum, Total, TotalModel

from tailrace import sdk


class Options(sdk.Params):
    negate: bool = False
    """Change the sign."""


class Part(Options):
    query: float
    times: float = 1

    @field_validator("times")
    @classmethod
    def _not_zero(cls, times):
        if not times:
            raise ValueError("is 0")
        return times


class Sharing(TotalModel):
    def part(self, params):
        return Sum(total=params.query * params.times * (-1 if params.negate else 1))

    def share(self, params, options):
        if not params.plus:
            raise sdk.BadQuery("plus: nothing is divided by 0")
        return Sum(total=self.total / params.plus * (-1 if options.negate else 1))


class PagedGuide(sdk.Guide):
    console = Path(__file__).with_name("console")


class Paged(Total):
    routes = (
        # One of our own kinds has this route too, with other arguments.
        sdk.Route("POST", "/experts", "ask", Question, Sum, "Add to the total"),
        sdk.Route("POST", "/share", "share", Question, Sum, "Divide", options=Options, max_items=3),
        sdk.Route("GET", "/part/{query}", "part", Part, Sum, "Multiply"),
    )
    guide = PagedGuide()

    def build(self):
        return Sharing(self.settings)
