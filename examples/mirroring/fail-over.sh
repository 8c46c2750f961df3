#!/bin/sh
# Mirrors a database and a folder to a second cluster, and then fails over to it. See docs/mirroring.md.
# ORRERY_SERVER and ORRERY_TOKEN name the source, and FAR_SERVER and ORRERY_TO_TOKEN the far side.
set -eu
far() { ORRERY_TOKEN=$ORRERY_TO_TOKEN orrery --server "$FAR_SERVER" "$@"; }
# Without --once it goes on, and looks for changes every second.
mirror() { orrery mirror shop --to "$FAR_SERVER" --database shop --folder /receipts --rate 20MB --once; }

orrery sql -c "CREATE DATABASE shop; CREATE TABLE shop.public.orders AS SELECT 1 AS id, 12.50 AS amount"
printf 'id,paid\n1,card\n' | orrery fs append /receipts/today.csv
mirror

# Only the new row's file and the new line travel, and the far side shows both at once.
orrery sql -c "INSERT INTO shop.public.orders VALUES (2, 7.25)"
printf '2,cash\n' | orrery fs append /receipts/today.csv
mirror
far mirror list >&2

# The copy can only be read until its mirror is stopped.
far mirror stop shop
far sql -c "INSERT INTO shop.public.orders VALUES (3, 3.00)" >&2
far sql --format csv -c "SELECT id, amount, paid FROM shop.public.orders LEFT JOIN '/receipts/today.csv' USING (id) ORDER BY id"
