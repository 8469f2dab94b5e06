# Untested: no image has been built from this file. docs/deployment.md says how it is meant to be used.
FROM python:3.13-slim AS build
WORKDIR /src
RUN python -m venv /opt/zolva
# `local` adds what a local embedding model needs.
ARG REQUIREMENTS=run
COPY requirements/${REQUIREMENTS}.txt requirements/
RUN /opt/zolva/bin/pip install --no-cache-dir --require-hashes --no-deps -r requirements/${REQUIREMENTS}.txt
COPY . .
RUN /opt/zolva/bin/pip install --no-cache-dir --no-deps --no-build-isolation .

FROM python:3.13-slim
COPY --from=build /opt/zolva /opt/zolva
RUN useradd --uid 10001 --no-create-home zolva && install -d -o zolva -m 0700 /data /checkpoints /cache
ENV PATH=/opt/zolva/bin:$PATH ZOLVA_DATA_DIR=/data PYTHONDONTWRITEBYTECODE=1
ENV ZOLVA_CACHE_DIR=/cache HF_HOME=/cache/models
USER zolva
VOLUME /data
EXPOSE 8000
# http.client, because urllib would send the request to HTTP_PROXY.
HEALTHCHECK --start-period=60s CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8000, timeout=5); c.request('GET', '/readyz'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["zolva"]
CMD ["serve", "/workspace", "--host", "0.0.0.0"]
