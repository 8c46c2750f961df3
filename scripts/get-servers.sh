#!/usr/bin/env bash
# Puts nats-server and redis-server into the folder given, for the tests. It needs no root and installs nothing.
# Those on the PATH are taken if they are new enough. Otherwise they are unpacked from Debian's packages.
set -euo pipefail
mkdir -p "$1"
bin=$(cd "$1" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# unpack SUITE PACKAGE...
unpack() {
  local apt=$work/$1 mirror
  # shellcheck disable=SC2016 # apt expands it
  mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' 'Identifier: Packages' | grep -m 1 '/debian/$') || {
    echo "Put nats-server 2.10.23 or later, and redis-server, on the PATH: there is no Debian mirror to get them from." >&2
    exit 1
  }
  mkdir -p "$apt"/{parts,lists/partial,cache}
  echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $1 main" >"$apt/sources.list"
  shift
  local options=(-qq -o "Dir::Etc::SourceList=$apt/sources.list" -o "Dir::Etc::SourceParts=$apt/parts"
    -o "Dir::State::Lists=$apt/lists" -o Dir::State::status=/dev/null -o "Dir::Cache=$apt/cache"
    -o "APT::Sandbox::User=$(id -un)" -o Acquire::Retries=3 -o Acquire::Languages=none)
  apt-get "${options[@]}" update --error-on=any
  (cd "$apt" && apt-get "${options[@]}" download "$@")
  for package in "$apt"/*.deb; do dpkg-deb -x "$package" "$bin/debian"; done
}

if printf '2.10.23\n%s\n' "$(nats-server --version 2>/dev/null | sed 's/.*v//')" | sort -V -C; then
  ln -sf "$(command -v nats-server)" "$bin/"
else
  # Debian 12's is too old. Debian 13's is a Go program, and runs on 12 as well.
  unpack trixie nats-server
  ln -sf debian/usr/sbin/nats-server "$bin/"
fi

if command -v redis-server >/dev/null; then
  ln -sf "$(command -v redis-server)" "$bin/"
else
  # shellcheck source=/dev/null
  unpack "$(. /etc/os-release && echo "$VERSION_CODENAME")" redis-tools libjemalloc2 liblzf1 libatomic1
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
"$bin/nats-server" --version
"$bin/redis-server" --version
touch "$bin/ready"
