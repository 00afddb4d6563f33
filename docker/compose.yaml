# Start with `docker/stack up FOLDER`. docs/operate.md explains the rest.
name: knowq

x-service: &service
  restart: unless-stopped
  security_opt: ["no-new-privileges:true"]
  logging:
    driver: json-file
    options: {max-size: 5m, max-file: "3"}

x-knowq: &knowq
  <<: *service
  build:
    context: ..
    dockerfile: docker/Dockerfile
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  depends_on:
    redis: {condition: service_healthy}

x-in-workspace: &in-workspace
  <<: *knowq
  user: ${WORKSPACE_OWNER:?run docker/stack up FOLDER}
  volumes:
    # Jobs name files by their full path, so it must be the same on both sides.
    - type: bind
      source: ${WORKSPACE:?run docker/stack up FOLDER}
      target: ${WORKSPACE:?run docker/stack up FOLDER}
    - {type: volume, source: model, target: /var/lib/knowq}

x-worker: &worker
  <<: *in-workspace
  # A worker gives its running steps 50 s. One that is cut off resumes on another worker.
  stop_grace_period: 60s
  healthcheck:
    # Healthy while Redis holds a fresh heartbeat from this container.
    test: [CMD-SHELL, 'knowq status --json | grep -qF "@$$(uname -n)\""']
    interval: 30s
    timeout: 15s
    start_period: 30s

x-redis-url: &redis-url
  KNOWQ_REDIS_URL: redis://:${REDIS_PASSWORD:?run docker/stack up FOLDER}@redis:6379/0

x-model: &model
  KNOWQ_HOME: /var/lib/knowq/home # The model is downloaded once, into this shared volume.
  KNOWQ_EMBEDDINGS: ${KNOWQ_EMBEDDINGS:-}

x-worker-settings: &worker-settings
  <<: [*redis-url, *model]
  KNOWQ_WORKSPACES: ${WORKSPACE:?run docker/stack up FOLDER}

# Not the shell's own proxy variables: they often name 127.0.0.1, which is another host here.
x-proxy: &proxy
  ALL_PROXY: ${CURATE_PROXY:-}
  NO_PROXY: searxng,${CURATE_NO_PROXY:-}

x-hub: &hub
  HF_ENDPOINT: ${HF_ENDPOINT:-}
  HF_TOKEN: ${HF_TOKEN:-}

x-knowz-account: &knowz-account
  KNOWZ_MCP_URL: ${KNOWZ_MCP_URL:-}
  KNOWZ_API_KEY: ${KNOWZ_API_KEY:-}
  KNOWZ_ALLOW_HTTP: ${KNOWZ_ALLOW_HTTP:-}
  KNOWZ_TIMEOUT: ${KNOWZ_TIMEOUT:-}
  KNOWZ_CONCURRENCY: ${KNOWZ_CONCURRENCY:-}

services:
  redis:
    <<: *service
    image: redis:8.2.9-alpine
    user: redis
    cap_drop: [ALL]
    command:
      - sh
      - -c
      - |
        if [ "$$REDISCLI_AUTH" = replace-me ]; then
          echo "REDIS_PASSWORD is still the example's. Run docker/stack up FOLDER." >&2
          exit 1
        fi
        exec redis-server --requirepass "$$REDISCLI_AUTH" --maxmemory-policy noeviction \
          --dir /data --appendonly yes --appendfsync always --save ""
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?run docker/stack up FOLDER}
    ports: ["127.0.0.1:${REDIS_PORT:-6379}:6379"]
    volumes: ["redis-data:/data"]
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 5s
      timeout: 3s
      start_period: 30s

  capture:
    <<: *worker
    command: [knowq, worker, --queue, capture]
    environment:
      <<: [*worker-settings, *proxy, *knowz-account]

  digest:
    <<: *worker
    command: [knowq, worker, --queue, digest]
    environment: *worker-settings

  curate:
    <<: *worker
    command: [knowq, worker, --queue, curate.files]
    environment:
      <<: *worker-settings
      KNOWQ_SEARCH: ${KNOWQ_SEARCH:-}

  # It reads what strangers wrote, so it gets no project and cannot change the model.
  curate-web:
    <<: *worker
    command: [knowq, worker, --queue, curate.web]
    volumes: [{type: volume, source: model, target: /var/lib/knowq, read_only: true}]
    environment:
      <<: [*redis-url, *model, *proxy]
      KNOWQ_SEARXNG_URL: http://searxng:8080
      KNOWQ_SEARCH: ${KNOWQ_SEARCH:-}
      KNOWQ_SEARCH_CONCURRENCY: ${KNOWQ_SEARCH_CONCURRENCY:-}
      KNOWQ_SEARCH_RATES: ${KNOWQ_SEARCH_RATES:-}
      KNOWQ_SEARCH_TIMEOUT: ${KNOWQ_SEARCH_TIMEOUT:-}
      KNOWQ_CONTACT: ${KNOWQ_CONTACT:-}
      KNOWQ_FETCH_ALLOW_NETWORKS: ${KNOWQ_FETCH_ALLOW_NETWORKS:-}
      KNOWQ_FETCH_PER_HOST: ${KNOWQ_FETCH_PER_HOST:-}
      KNOWQ_FETCH_TIMEOUT: ${KNOWQ_FETCH_TIMEOUT:-}
      TAVILY_API_KEY: ${TAVILY_API_KEY:-}
      BRAVE_API_KEY: ${BRAVE_API_KEY:-}
      OPENALEX_API_KEY: ${OPENALEX_API_KEY:-}
    depends_on:
      redis: {condition: service_healthy}
      searxng: {condition: service_started}

  index:
    <<: *worker
    command: [knowq, worker, --queue, index]
    environment:
      <<: [*worker-settings, *proxy, *hub]

  flower:
    <<: *knowq
    command: [knowq, flower, --address, 0.0.0.0, --port, "5555"]
    environment:
      <<: *redis-url
      FLOWER_URL_PREFIX: ${FLOWER_URL_PREFIX:-}
      FLOWER_BASIC_AUTH: knowq:${FLOWER_PASSWORD:?run docker/stack up FOLDER}
    ports: ["127.0.0.1:${FLOWER_PORT:-5555}:5555"]
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - |
          import os, posixpath, urllib.request as web
          prefix = os.environ["FLOWER_URL_PREFIX"].strip("/ ")
          web.urlopen(posixpath.join("http://127.0.0.1:5555", prefix, "healthcheck"))
      interval: 30s
      timeout: 5s
      start_period: 30s

  searxng:
    <<: *service
    image: searxng/searxng:2026.11.21-c6ee3e9fd
    environment:
      SEARXNG_SECRET: ${SEARXNG_SECRET:?run docker/stack up FOLDER}
      FORCE_OWNERSHIP: "false" # Its settings are a read-only file of this checkout.
    volumes: ["./searxng/settings.yml:/etc/searxng/settings.yml:ro"]
    healthcheck:
      test: [CMD, wget, -q, --spider, "http://127.0.0.1:8080/healthz"]
      interval: 30s
      timeout: 5s
      start_period: 30s

  # The producer. `docker/stack knowq ARGUMENTS` runs it in the current folder.
  cli:
    <<: *in-workspace
    profiles: [cli]
    restart: "no"
    entrypoint: [knowq]
    command: [status]
    working_dir: ${WORKSPACE:?run docker/stack up FOLDER}
    environment:
      <<: [*redis-url, *model, *proxy, *hub, *knowz-account]
      KNOWQ_AUTHOR: ${KNOWQ_AUTHOR:-}

volumes:
  model:
  redis-data:
