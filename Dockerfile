FROM python:3.11-slim-trixie AS build
COPY --from=ghcr.io/astral-sh/uv:0.13.9 /uv /usr/local/bin/uv
ENV UV_PROJECT_ENVIRONMENT=/opt/repodesk UV_COMPILE_BYTECODE=1 UV_LINK_MODE=copy UV_PYTHON_DOWNLOADS=never
WORKDIR /source

# `--build-arg EXTRA=codex` adds the coding agent.
ARG EXTRA=

# Dependencies get a layer of their own, so a change to the source does not fetch them again.
COPY pyproject.toml uv.lock ./
RUN uv sync --frozen --no-cache --no-dev --no-install-project ${EXTRA:+--extra $EXTRA}
COPY . .
RUN uv sync --frozen --no-cache --no-dev --no-editable ${EXTRA:+--extra $EXTRA}


FROM python:3.11-slim-trixie
RUN apt-get update \
    && apt-get install --yes --no-install-recommends bubblewrap git tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home repodesk \
    && install --directory --owner repodesk --group repodesk --mode 0700 /data
COPY --from=build /opt/repodesk /opt/repodesk

ENV PATH=/opt/repodesk/bin:$PATH PYTHONUNBUFFERED=1 REPODESK_HOME=/data API_HOST=0.0.0.0
USER 10001
WORKDIR /home/repodesk
VOLUME /data
EXPOSE 4200

# tini collects the orphans that git and the sandbox leave behind.
ENTRYPOINT ["tini", "--", "repodesk"]
CMD ["serve"]
