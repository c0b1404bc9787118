# RepoDesk on PostgreSQL 17 and the real Temporal server. Put the settings in .env, then: docker compose up -d
# Needs Compose 2.24 or later. Only the API and Temporal's web UI are published, and only on loopback.
name: repodesk

# PostgreSQL takes this when its volume is first made; changing it later needs ALTER ROLE too.
x-database-password: &database-password ${POSTGRES_PASSWORD:-repodesk}

x-repodesk: &repodesk
  build: .
  env_file:
    - path: .env
      required: false
  environment:
    # These describe the inside of the containers, so they win over .env.
    DATABASE_URL: postgresql://repodesk@postgres:5432/repodesk
    PGPASSWORD: *database-password
    TEMPORAL_ADDRESS: temporal:7233
    REPODESK_HOME: /data
    API_HOST: 0.0.0.0
    API_PORT: ${API_PORT:-4200}  # the same inside and out, since links are made from it
    TEMPORAL_UI_URL: ${TEMPORAL_UI_URL:-http://127.0.0.1:${TEMPORAL_UI_PORT:-8233}}
  extra_hosts: ["host.docker.internal:host-gateway"]  # for a model that runs on the host
  volumes:
    - home:/data
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-running: &running
  restart: unless-stopped
  stop_grace_period: 1m  # running requests drain first
  depends_on:
    migrate: {condition: service_completed_successfully}

services:
  api:
    <<: [*repodesk, *running]
    command: [api]
    ports:
      - 127.0.0.1:${API_PORT:-4200}:${API_PORT:-4200}
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:${API_PORT:-4200}/readyz')"]
      interval: 10s
      timeout: 5s
      start_period: 1m

  worker:
    <<: [*repodesk, *running]
    command: [worker, --queue, chat]

  # Coding tasks: docker compose --profile coding up -d
  coding-worker:
    <<: [*repodesk, *running]
    profiles: [coding]
    build:
      context: .
      args: {EXTRA: codex}
    command: [worker, --queue, coding]
    hostname: coding-worker  # a task's steps return to the host that has its files
    # bubblewrap needs user namespaces and a fresh /proc, which Docker's default profiles forbid.
    security_opt: ["no-new-privileges:true", seccomp=unconfined, apparmor=unconfined, systempaths=unconfined]
    mem_limit: 8g
    pids_limit: 4096

  migrate:
    <<: *repodesk
    command: [migrate]
    depends_on:
      postgres: {condition: service_healthy}
      temporal-namespace: {condition: service_completed_successfully}

  postgres:
    image: postgres:17
    restart: unless-stopped
    # Statements and failing rows hold what people wrote, so they stay out of the log.
    command: [postgres, --max_connections=200, --log_min_error_statement=panic, --log_error_verbosity=terse]
    shm_size: 256mb
    environment:
      POSTGRES_USER: repodesk
      POSTGRES_PASSWORD: *database-password
      POSTGRES_INITDB_ARGS: --encoding=UTF8 --locale=C.UTF-8 --data-checksums
    configs:
      - source: temporal-databases
        target: /docker-entrypoint-initdb.d/temporal.sql
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP: while it sets itself up, the image runs a server that has only a socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=repodesk]
      interval: 3s
      start_period: 1m

  temporal-schema:
    image: &temporal-tools temporalio/admin-tools:1.31.2
    environment:
      SQL_PASSWORD: *database-password
    entrypoint: [sh, -euc]
    command:
      - |
        upgrade() {
          tool="temporal-sql-tool --plugin postgres12 --ep postgres -p 5432 -u repodesk --db $$1"
          $$tool setup-schema -v 0.0
          $$tool update-schema -d "/etc/temporal/schema/postgresql/v12/$$2/versioned"
        }
        upgrade temporal temporal
        upgrade temporal_visibility visibility
    depends_on:
      postgres: {condition: service_healthy}

  temporal:
    image: temporalio/server:1.31.2
    restart: unless-stopped
    environment:
      DB: postgres12
      DB_PORT: "5432"
      POSTGRES_SEEDS: postgres
      POSTGRES_USER: repodesk
      POSTGRES_PWD: *database-password
      SQL_MAX_CONNS: "10"  # for each of its four services
      SQL_MAX_IDLE_CONNS: "10"
      BIND_ON_IP: 0.0.0.0
      LOG_LEVEL: warn
      DYNAMIC_CONFIG_FILE_PATH: /etc/temporal/repodesk.yaml
    configs:
      - source: temporal-settings
        target: /etc/temporal/repodesk.yaml
    healthcheck:
      test: [CMD, nc, -z, 127.0.0.1, "7233"]
      interval: 3s
      start_period: 1m
    depends_on:
      temporal-schema: {condition: service_completed_successfully}

  temporal-namespace:
    image: *temporal-tools
    environment:
      TEMPORAL_ADDRESS: temporal:7233
    entrypoint: [sh, -uc]
    command:
      # A new namespace takes some seconds to be known everywhere, so wait until it answers.
      - |
        for attempt in $$(seq 60); do
          temporal workflow count --namespace default && exit 0
          temporal operator namespace create --namespace default --retention 72h
          sleep 2
        done
        exit 1
    depends_on:
      temporal: {condition: service_healthy}

  temporal-ui:
    image: temporalio/ui:2.49.1
    restart: unless-stopped
    environment:
      TEMPORAL_ADDRESS: temporal:7233
      TEMPORAL_NOTIFY_ON_NEW_VERSION: "false"
    ports:
      - 127.0.0.1:${TEMPORAL_UI_PORT:-8233}:8080
    depends_on:
      temporal: {condition: service_healthy}

configs:
  temporal-databases:
    content: |
      CREATE DATABASE temporal;
      CREATE DATABASE temporal_visibility;
  temporal-settings:
    content: |
      frontend.enableServerVersionCheck: [{value: false}]
      frontend.keepAliveTime: [{value: 3s}]
      frontend.keepAliveTimeout: [{value: 6s}]
      system.enableEagerWorkflowStart: [{value: true}]
      system.enableActivityEagerExecution: [{value: true}]
      matching.numTaskqueueReadPartitions: [{value: 1}]
      matching.numTaskqueueWritePartitions: [{value: 1}]
      history.transferProcessorMaxPollRPS: [{value: 1000}]

volumes:
  home:
  postgres:
