# A whole deployment on one machine. It needs three secrets in .env: see docs/deployment.md.
name: afterword

x-role: &role
  image: afterword
  pull_policy: never
  env_file: .env
  environment:
    AFTERWORD_HOST: 0.0.0.0
    AFTERWORD_PORT: "8700"
    AFTERWORD_REDIS_URL: redis://valkey:6379
    AFTERWORD_DATABASE_URL: postgresql://afterword:${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env}@postgres:5432/afterword
    AFTERWORD_FILES_URL: file:///data
    AFTERWORD_SECRET: ${AFTERWORD_SECRET:?Set AFTERWORD_SECRET in .env}
  volumes:
    - files:/data
  depends_on:
    valkey: { condition: service_healthy }
    postgres: { condition: service_healthy }
  init: true
  restart: unless-stopped
  # A worker goes on for DRAIN_TIMEOUT, 25 seconds, and for 20 more if a remote endpoint is still answering.
  stop_grace_period: 45s

services:
  hub:
    <<: *role
    build: .
    pull_policy: build
    command: [afterword, hub]
    ports:
      - 127.0.0.1:8700:8700 # for a proxy on this machine, which adds TLS
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8700/readyz')"]
      interval: 10s
      start_period: 30s

  worker:
    <<: *role
    image: ${WORKER_IMAGE:-afterword}
    command: [afterword, worker, "${AFTERWORD_APP:-afterword.demo:app}"]

  notifier:
    <<: *role
    command: [afterword, notifier]

  valkey:
    image: valkey/valkey:8
    # The append-only file and the volume are here only so that an upgrade finds an earlier release's data.
    command: [valkey-server, --appendonly, "yes", --maxmemory, 1gb, --maxmemory-policy, volatile-lru]
    volumes:
      - valkey:/data
    healthcheck:
      test: [CMD-SHELL, valkey-cli ping | grep PONG]
      interval: 2s
      start_period: 60s
    restart: unless-stopped

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: afterword
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP: while the image first sets itself up, only its Unix socket answers.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, afterword]
      interval: 2s
      start_period: 60s
    restart: unless-stopped

volumes:
  files:
  postgres:
  valkey:
