# From the repository's root: docker build -f deploy/Dockerfile -t tailrace:0.2.0 .
FROM python:3.11.14-slim-bookworm

ARG EXTRAS=avro,json-schema,protobuf,s3
RUN --mount=type=bind,target=/source pip install --no-cache-dir --constraint /source/constraints.txt "/source[${EXTRAS}]"

RUN useradd --uid 10001 --user-group --no-create-home tailrace \
    && install --directory --owner tailrace --group tailrace /var/lib/tailrace /var/cache/tailrace
# numba would keep the compiled learners beside the package, where this user may not write.
ENV NUMBA_CACHE_DIR=/var/cache/tailrace \
    TAILRACE_CONFIG=/etc/tailrace/tailrace.yaml
USER 10001:10001
WORKDIR /var/lib/tailrace
RUN --mount=type=bind,source=deploy/warm.yaml,target=/tmp/warm.yaml tailrace warm --config /tmp/warm.yaml

EXPOSE 8000
ENTRYPOINT ["tailrace"]
CMD ["run", "--host", "0.0.0.0"]
