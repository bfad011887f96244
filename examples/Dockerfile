# Untried: this image has not been built or run. See docs/setup.md.
# From the project's root: docker build -f examples/Dockerfile -t deskhand .
FROM python:3.13-slim

# The embedder needs it.
RUN apt-get update && apt-get install -y --no-install-recommends libgomp1 && rm -r /var/lib/apt/lists

COPY pyproject.toml README.md /src/
COPY bot /src/bot
COPY tools /src/tools
RUN pip install --no-cache-dir "/src[local]" && rm -r /src \
    && useradd --create-home --home-dir /data deskhand && chmod 700 /data

USER deskhand
# Holds .env, the database, plugins/ and mcp.json.
WORKDIR /data
VOLUME /data
# A first start may have to download a model.
HEALTHCHECK --interval=1m --start-period=5m CMD ["deskhand", "status"]
ENTRYPOINT ["deskhand"]
