"""Puts the routes together."""

from importlib.metadata import version

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline

from tailrace_services.api.access import Access
from tailrace_services.api.bodies import Bodies
from tailrace_services.api.dead_letters import dead_letter_routes
from tailrace_services.api.errors import handle_errors, problems
from tailrace_services.api.health import health_routes
from tailrace_services.api.jobs import job_routes
from tailrace_services.api.kinds import kind_routes
from tailrace_services.api.metrics import Metrics
from tailrace_services.api.pipelines import pipeline_routes
from tailrace_services.api.relay import relay_queries
from tailrace_services.api.timing import Timing
from tailrace_services.console.routes import console_data_routes, console_page_routes
from tailrace_services.node.node import Node


def create_app(node: Node) -> FastAPI:
    # It serves Swagger UI itself, where FastAPI would have the browser fetch it from elsewhere.
    app = FastAPIOffline(
        title="Tailrace",
        version=version("tailrace"),
        summary="Online learners on Kafka topics.",
        redoc_url=None,
        static_url="/docs/assets",
        swagger_ui_parameters={"validatorUrl": None},
        generate_unique_id_function=lambda route: route.name,
    )
    access, metrics, bodies = Access(node.settings.node.api_keys), Metrics(node), Bodies(node.settings.node.limits)
    for routes in (
        pipeline_routes(node, access, bodies),
        dead_letter_routes(node, access),
        kind_routes(node, access, bodies),
        job_routes(node, access),
        console_data_routes(node, access),
    ):
        app.include_router(routes, prefix="/v1", responses=problems(401, 404, 422, 429, 503))
    app.include_router(health_routes(node, metrics))
    app.include_router(console_page_routes(node))
    handle_errors(app, node.secrets)
    relay_queries(app)
    app.add_middleware(Timing, metrics)
    return app
