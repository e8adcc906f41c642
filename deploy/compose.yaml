# echo "REDIS_PASSWORD=$(openssl rand -hex 24)" > deploy/.env
# docker compose -f deploy/compose.yaml up -d
name: wakeline

x-hardened: &hardened
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-wakeline: &wakeline
  <<: *hardened
  build: { context: .., dockerfile: deploy/Dockerfile }
  init: true
  tmpfs: [/tmp]
  environment:
    WAKELINE_REDIS_URL: redis://:${REDIS_PASSWORD:?set REDIS_PASSWORD in deploy/.env}@redis:6379
    WAKELINE_CONFIG: /etc/wakeline.toml
    WAKELINE_HOME: /home/wakeline
  volumes:
    - { type: bind, source: "${WAKELINE_TOML:-/dev/null}", target: /etc/wakeline.toml, read_only: true }
    - home:/home/wakeline # outboxes wait here until they are sent
  depends_on:
    redis: { condition: service_healthy }

services:
  redis: # no `ports`: only the services below can reach it
    <<: *hardened
    image: redis:8
    user: redis
    command: [sh, -c, 'exec redis-server /etc/redis.conf --dir /data --bind 0.0.0.0 --requirepass "$$REDISCLI_AUTH"']
    # Redis enters the file's `dir` before it reads --dir, so that must exist. The data stays in /data, which the image
    # gives to this user.
    tmpfs: [/var/lib/wakeline-redis]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set REDIS_PASSWORD in deploy/.env}
    volumes:
      - ./redis.conf:/etc/redis.conf:ro
      - data:/data
    networks: [store]
    healthcheck:
      test: [CMD-SHELL, "redis-cli ping | grep -q PONG"]
      interval: 5s
      start_period: 5m

  worker:
    <<: *wakeline
    command: [worker]
    networks: [store, default]

  server:
    <<: *wakeline
    command: [serve, --host, 0.0.0.0]
    networks: [store, default]
    ports: ["127.0.0.1:8425:8425"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8425/healthz')"]

  trigger: # for `notify` and `webhook` triggers: add --profile triggers, and set WAKELINE_TOML
    <<: *wakeline
    command: [trigger]
    networks: [store, default]
    profiles: [triggers]
    stop_grace_period: 2m # episodes get 30 s, and then the operator is told what they said

networks:
  store: { internal: true }

volumes:
  data:
  home:
