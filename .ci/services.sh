# Sourced by .ci/run: the system packages, and a throw-away PostgreSQL on loopback.

SCRATCH=$(mktemp -d)
chmod 755 "$SCRATCH"
trap 'stop_services; rm -rf "$SCRATCH"' EXIT

postgres_bin() { find /usr/lib/postgresql -name initdb -printf '%h\n' 2>/dev/null | sort -V | tail -n 1; }

install_packages() {
  local missing=() sudo=()
  [ "$(id -u)" = 0 ] || sudo=(sudo)
  [ -n "$(postgres_bin)" ] || missing+=(postgresql)
  command -v redis-server >/dev/null || missing+=(redis-server)
  [ -x /usr/sbin/pgbouncer ] || command -v pgbouncer >/dev/null || missing+=(pgbouncer)
  command -v "${ZOLVA_CHROMIUM:-chromium}" >/dev/null || command -v google-chrome >/dev/null || missing+=(chromium)
  [ ${#missing[@]} = 0 ] && return
  "${sudo[@]}" apt-get update -qq
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq "${missing[@]}" >/dev/null
}

# PostgreSQL refuses to run as root.
as_postgres() { if [ "$(id -u)" = 0 ]; then (cd / && runuser -u postgres -- "$@"); else "$@"; fi; }

start_services() {
  local port data="$SCRATCH/postgres"
  port=$(python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')
  mkdir "$data"
  [ "$(id -u)" != 0 ] || chown postgres "$data"
  as_postgres "$(postgres_bin)/initdb" -D "$data" -U zolva -A trust -E UTF8 --no-locale >/dev/null
  as_postgres "$(postgres_bin)/pg_ctl" -D "$data" -l "$data/log" -w start \
    -o "-p $port -k $data -c listen_addresses=127.0.0.1 -c max_connections=300" >/dev/null
  POSTGRES="postgres://zolva@127.0.0.1:$port/postgres"
}

stop_services() {
  [ ! -f "$SCRATCH/postgres/postmaster.pid" ] ||
    as_postgres "$(postgres_bin)/pg_ctl" -D "$SCRATCH/postgres" -m immediate stop >/dev/null
}
