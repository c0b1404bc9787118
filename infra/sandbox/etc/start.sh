# Runs a task's job: start.sh keep|copy SERVICES PROGRAM ARGUMENT...
# The services start first, and end with the job. Set-up keeps its database; any other job gets a copy of that.
mode=$1 services=$2
shift 2

start_postgresql() {
    local data=$HOME/.postgresql-data
    if [ "$mode" = copy ]; then
        rm -rf /tmp/postgresql-data
        if [ -d "$data" ]; then cp -a "$data" /tmp/postgresql-data; fi
        data=/tmp/postgresql-data
    fi
    if [ ! -f "$data/PG_VERSION" ]; then
        initdb --no-sync --auth=trust --username=postgres --encoding=UTF8 "$data" || return
    fi
    rm -f "$data/postmaster.pid" /tmp/.s.PGSQL.*
    PGPORT=5432 pg_ctl start --wait -D "$data" -l /tmp/postgresql.log -o '-F -k /tmp' || {
        cat /tmp/postgresql.log
        return 1
    }
    # Like PostgreSQL's container image. Creating what already exists fails, and does no harm.
    local user=${POSTGRES_USER:-postgres}
    PGHOST=/tmp PGPORT=5432 psql -U postgres -d postgres -v role="$user" -v db="${POSTGRES_DB:-$user}" <<'SQL'
CREATE ROLE sandbox LOGIN SUPERUSER;
CREATE ROLE :"role" LOGIN SUPERUSER;
CREATE DATABASE :"db" OWNER :"role";
SQL
}

start_redis() {
    redis-server --daemonize yes --bind 127.0.0.1 --save '' --dir /tmp --pidfile /tmp/redis.pid || return
    for _ in {1..200}; do
        if redis-cli ping; then return; fi
        sleep 0.05
    done
    return 1
}

for service in $services; do
    if ! "start_$service" </dev/null >/tmp/services.log 2>&1; then
        echo "The service $service did not start:" >&2
        tail -n 20 /tmp/services.log >&2
        exit 1
    fi
done
export PATH=$HOME/venv/bin:$HOME/.local/bin:$PATH
exec "$@"
