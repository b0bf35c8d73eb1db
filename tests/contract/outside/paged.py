"""A kind of another package that goes beyond the manual's: it has a page, and routes with bodies."""

from pathlib import Path

from total import Question, Sum, Total, TotalModel

from tailrace import sdk


class Options(sdk.Params):
    negate: bool = False
    """Change the sign."""


class Sharing(TotalModel):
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
    )
    guide = PagedGuide()

    def build(self):
        return Sharing(self.settings)
