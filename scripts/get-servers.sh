#!/usr/bin/env bash
# Puts nats-server, redis-server, PostgreSQL, psql and its JDBC driver into the folder given, for the tests. It needs no root and installs nothing.
# Those on the PATH are taken if they are new enough. Otherwise they are unpacked from Debian's packages.
set -euo pipefail
mkdir -p "$1"
bin=$(cd "$1" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# shellcheck source=/dev/null
release=$(. /etc/os-release && echo "${VERSION_CODENAME:-}")

# open SUITE: sets `apt` and `options` for an apt-get that knows only that suite.
open() {
  local mirror
  apt=$(mktemp -d -p "$work")
  # shellcheck disable=SC2016 # apt expands it
  mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' 'Identifier: Packages' | grep -m 1 '/debian/$') || {
    echo "Put nats-server 2.10.23 or later, redis-server and PostgreSQL's initdb on the PATH, and its JDBC driver in /usr/share/java: there is no Debian mirror to get them from." >&2
    exit 1
  }
  mkdir -p "$apt"/{parts,lists/partial,cache}
  echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $1 main" >"$apt/sources.list"
  options=(-qq -o "Dir::Etc::SourceList=$apt/sources.list" -o "Dir::Etc::SourceParts=$apt/parts"
    -o "Dir::State::Lists=$apt/lists" -o Dir::State::status=/dev/null -o "Dir::Cache=$apt/cache"
    -o "APT::Sandbox::User=$(id -un)" -o Acquire::Retries=3 -o Acquire::Languages=none)
  apt-get "${options[@]}" update --error-on=any
}

# unpack PACKAGE...
unpack() {
  (cd "$apt" && apt-get "${options[@]}" download "$@")
  for package in "$apt"/*.deb; do dpkg-deb -x "$package" "$bin/debian"; done
}

if printf '2.10.23\n%s\n' "$(nats-server --version 2>/dev/null | sed 's/.*v//')" | sort -V -C; then
  ln -sf "$(command -v nats-server)" "$bin/"
else
  # Debian 12's is too old. Debian 13's is a Go program, and runs on 12 as well.
  open trixie
  unpack nats-server
  ln -sf debian/usr/sbin/nats-server "$bin/"
fi

if command -v redis-server >/dev/null; then
  ln -sf "$(command -v redis-server)" "$bin/"
else
  open "$release"
  unpack redis-tools libjemalloc2 liblzf1 libatomic1
  # One program serves under several names, and looks at the one that it was called by.
  cp "$bin/debian/usr/bin/redis-check-rdb" "$bin/debian/usr/bin/redis-server"
  rm -f "$bin/redis-server"
  cat >"$bin/redis-server" <<'WRAPPER'
#!/bin/sh
debian=$(dirname "$0")/debian
LD_LIBRARY_PATH=$(echo "$debian"/usr/lib/*-linux-gnu) exec "$debian/usr/bin/redis-server" "$@"
WRAPPER
  chmod +x "$bin/redis-server"
fi

# `postgresql` becomes the folder of its programs. Debian keeps them off the PATH.
initdb=$(command -v initdb || find /usr/lib/postgresql -name initdb 2>/dev/null | sort -V | tail -n 1) || true
if [ -n "$initdb" ]; then
  ln -sfn "$(dirname "$(realpath "$initdb")")" "$bin/postgresql"
else
  open "$release"
  # With the libraries that this machine lacks, less the compiler of its JIT and what only Debian's own scripts use.
  mapfile -t packages < <(apt-get "${options[@]}" -o Dir::State::status=/var/lib/dpkg/status --simulate \
    --no-install-recommends install postgresql |
    awk '$1 == "Inst" && $2 ~ /^(lib|postgresql-(client-)?[0-9])/ && $2 !~ /llvm|z3|perl|^libc(6|-)/ { print $2 }')
  unpack "${packages[@]}"
  rm -rf "$bin"/debian/usr/lib/postgresql/*/lib/bitcode
  (cd "$bin" && ln -sfn debian/usr/lib/postgresql/*/bin postgresql)
fi
# Once more under a name of its own, so that its users need not know where its libraries are.
cat >"$bin/psql" <<'WRAPPER'
#!/bin/sh
here=$(dirname "$0")
LD_LIBRARY_PATH=$(echo "$here"/debian/usr/lib/*-linux-gnu "$here"/debian/lib/*-linux-gnu | tr ' ' :) exec "$here/postgresql/psql" "$@"
WRAPPER
chmod +x "$bin/psql"

jar=usr/share/java/postgresql.jar
if [ -e "/$jar" ]; then
  ln -sf "/$jar" "$bin/"
else
  open "$release"
  unpack libpostgresql-jdbc-java
  ln -sf "debian/$jar" "$bin/"
fi

"$bin/psql" --version
"$bin/nats-server" --version
"$bin/redis-server" --version
touch "$bin/ready"
