FROM python:3.15-slim AS build
RUN pip install --no-cache-dir uv==0.14.0
ENV UV_PROJECT_ENVIRONMENT=/app UV_COMPILE_BYTECODE=1 UV_PYTHON_DOWNLOADS=never
WORKDIR /source
COPY pyproject.toml uv.lock ./
RUN uv sync --locked --no-dev --no-install-project
COPY . .
RUN uv sync --locked --no-dev --no-editable

FROM python:3.15-slim
RUN useradd --uid 10001 --create-home fleetweb
COPY --from=build /app /app
# Nothing in the data folder is worth keeping: the data is in PostgreSQL.
ENV PATH=/app/bin:$PATH FLEETWEB_DATA_DIR=/tmp/fleetweb PYTHONUNBUFFERED=1
USER 10001
WORKDIR /home/fleetweb
EXPOSE 8000
CMD ["fleetweb", "web", "--host", "0.0.0.0"]
