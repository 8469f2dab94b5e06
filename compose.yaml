# Two replicas on PostgreSQL and Redis. Untested: see docs/deployment.md, which lists what goes in .env.
x-zolva: &zolva
  build:
    context: .
    args: { REQUIREMENTS: "${REQUIREMENTS:-run}" }
  env_file: .env
  environment:
    DATABASE_URL: postgres://zolva:${POSTGRES_PASSWORD:?set it in .env}@postgres/zolva
    REDIS_URL: redis://redis/0
    ZOLVA_SECRET_KEY: ${ZOLVA_SECRET_KEY:?set it in .env}
    ZOLVA_AUDIT_KEY: ${ZOLVA_AUDIT_KEY:?set it in .env}
    ZOLVA_CHECKPOINT_DIR: /checkpoints
  volumes:
    - ${ZOLVA_WORKSPACE:-./examples/mockbank}:/workspace:ro
    - checkpoints:/checkpoints
    - cache:/cache
  depends_on:
    postgres: { condition: service_healthy }
    redis: { condition: service_started }
  restart: unless-stopped
  stop_grace_period: 150s # a turn may take 120 s, and is allowed to end

services:
  zolva-1:
    <<: *zolva
    ports: ["127.0.0.1:8001:8000"]
  zolva-2:
    <<: *zolva
    ports: ["127.0.0.1:8002:8000"]
  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: zolva
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: ["CMD", "pg_isready", "--host", "127.0.0.1", "--username", "zolva"]
      interval: 5s
    restart: unless-stopped
  redis:
    image: redis:7
    command: ["redis-server", "--save", ""] # it carries only news that may be lost
    restart: unless-stopped

volumes:
  postgres:
  checkpoints:
  cache:
