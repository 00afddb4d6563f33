FROM python:3.11.16-slim-bookworm AS base

FROM base AS build
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
WORKDIR /src
# Dependencies first, so that a change to the code reuses their layer.
COPY requirements/runtime.txt requirements/
RUN python -m venv --without-pip /opt/knowq \
 && pip --python /opt/knowq/bin/python install --require-hashes -r requirements/runtime.txt
COPY . .
RUN pip --python /opt/knowq/bin/python install --no-deps .

FROM base
RUN apt-get update \
 && apt-get install --yes --no-install-recommends git \
 && rm -rf /var/lib/apt/lists/* \
 && useradd --uid 1000 --no-create-home --home-dir /tmp knowq \
 && install -d -m 1777 /var/lib/knowq
COPY --from=build /opt/knowq /opt/knowq
# compose.yaml runs this as the workspace's owner, who has no home in the image.
ENV PATH=/opt/knowq/bin:$PATH HOME=/tmp KNOWQ_HOME=/tmp/knowq PYTHONUNBUFFERED=1
USER 1000:1000
CMD ["knowq", "worker"]
