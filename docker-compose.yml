# Copy .env.example to .env and fill it in first. See docs/production.md.

x-fleetweb: &fleetweb
  build: .
  env_file: .env
  environment:
    DATABASE_URL: postgres://fleetweb:${POSTGRES_PASSWORD:?set it in .env}@postgres/fleetweb
    REDIS_URL: redis://:${REDIS_PASSWORD:?set it in .env}@redis/0
    FLEETWEB_SECRET_KEY: ${FLEETWEB_SECRET_KEY:?set it in .env, so that all processes share one key}
    FLEETWEB_LOG_FORMAT: ${FLEETWEB_LOG_FORMAT:-json}
    FLEETWEB_LOG_LEVEL: ${FLEETWEB_LOG_LEVEL:-info}
  depends_on:
    migrate: {condition: service_completed_successfully}
    redis: {condition: service_healthy}
  restart: unless-stopped
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  # Longer than a call to Azure can take.
  stop_grace_period: 45s

x-alive: &alive
  test: [CMD-SHELL, 'find "$$FLEETWEB_DATA_DIR/alive" -mmin -1 | grep -q .']
  interval: 20s
  start_period: 30s

services:
  migrate:
    <<: *fleetweb
    command: [fleetweb, migrate]
    depends_on:
      postgres: {condition: service_healthy}
    restart: "no"

  web:
    <<: *fleetweb
    command: [fleetweb, web, --host, 0.0.0.0, --port, "8000"]
    # For a proxy on this host that ends TLS.
    ports: ["127.0.0.1:8000:8000"]
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - import http.client as h; c = h.HTTPConnection("127.0.0.1", 8000); c.request("GET", "/readyz"); exit(c.getresponse().status != 200)
      interval: 20s
      start_period: 30s

  worker:
    <<: *fleetweb
    command: [fleetweb, worker]
    healthcheck: *alive

  beat:
    <<: *fleetweb
    command: [fleetweb, beat]
    healthcheck: *alive

  postgres:
    image: postgres:17-alpine
    environment:
      POSTGRES_USER: fleetweb
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    command: [postgres, -c, max_connections=200]
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, fleetweb]
      interval: 5s
      start_period: 30s
    restart: unless-stopped

  # It only wakes workers and counts requests, so it keeps nothing on disk.
  redis:
    image: redis:7-alpine
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set it in .env}
    command:
      - redis-server
      - --requirepass
      - ${REDIS_PASSWORD:?set it in .env}
      - --save
      - ""
      - --maxmemory
      - 256mb
      - --maxmemory-policy
      - allkeys-lru
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 5s
    restart: unless-stopped

  simulator:
    profiles: [simulator]
    build: .
    command: [fleetweb, simulator, --port, "8001"]
    # Plain http to Azure is for loopback only, so it shares the worker's. Nothing else calls Azure.
    network_mode: service:worker
    init: true

volumes:
  postgres:
