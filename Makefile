.PHONY: build demo servers soak test test-layouts test-formats test-console test-jdbc test-spark test-stack test-store test-changing test-tpcds lint format bench kind-up kind-down e2e

BIN := node_modules/.bin

node_modules/.package-lock.json: package.json package-lock.json
	npm ci --ignore-scripts

build: node_modules/.package-lock.json
	node scripts/build.mjs

DEMO := examples/log-cooking

demo: build
	bin/orrery run $(DEMO)/cook.usql --root $(DEMO)
	bin/orrery sql --root $(DEMO) -c "SELECT * FROM 'out/traffic.csv'"

lint: node_modules/.package-lock.json
	$(BIN)/biome ci --error-on-warnings .
	$(BIN)/tsc
	$(BIN)/tsc --project services/frontend/console

format: node_modules/.package-lock.json
	$(BIN)/biome check --write .

SERVERS := node_modules/.cache/servers

# NATS, Redis and PostgreSQL, for the tests.
servers: $(SERVERS)/ready

$(SERVERS)/ready: scripts/get-servers.sh | node_modules/.package-lock.json
	scripts/get-servers.sh $(SERVERS)

test: build lint servers
	$(BIN)/vitest run --project main

# What `make test` has no time for: the scripts in every layout, embedded and on a cluster, and more random queries.
test-layouts: build servers
	ALL_LAYOUTS=1 $(BIN)/vitest run --project main test/cluster/sql test/sql/scripts bench/tpch
	ALL_LAYOUTS=1 FIRST_SEED=4 SEEDS=8 $(BIN)/vitest run --project main test/random test/sql/endless

# For example: make soak MINUTES=60 SEED=7 SEEDS=20000
soak: node_modules/.package-lock.json servers
	SEEDS=$(or $(SEEDS),5000) $(BIN)/vitest run --project main test/simulation
	unshare --map-root-user --net $(BIN)/vitest run --project soak

# Needs FORMATS, a folder of files that other systems wrote.
test-formats: build
	FORMATS=$(abspath $(FORMATS)) $(BIN)/vitest run --project formats

# Needs TPCDS, a folder with queries/NAME.sql and tables/NAME.parquet.
test-tpcds: node_modules/.package-lock.json
	TPCDS=$(abspath $(TPCDS)) $(BIN)/vitest run --project tpcds

# Needs Chromium. With SCREENSHOTS=DIR it saves each view there.
test-console: build
	$(BIN)/vitest run --project console

# Needs Java.
test-jdbc: build servers
	$(BIN)/vitest run --project jdbc

# Needs Java and Python, and micromamba the first time.
test-spark: build
	$(BIN)/vitest run --project spark

# Needs what the three above need, and Debian's ceph-mon, ceph-osd and radosgw.
test-stack: build servers
	$(BIN)/vitest run --project stack

test-store: build servers
	$(BIN)/vitest run --project store

test-changing: build servers
	$(BIN)/vitest run --project changing

# For example: make bench ARGS="--scale 10"
bench: build servers
	$(BIN)/tsx bench/main.ts $(ARGS)

KIND_NAME := orrery

# ARGS go to Helm. For example: make kind-up ARGS="--set monitoring.stack.enabled=true"
kind-up:
	scripts/kind-up.sh $(KIND_NAME) $(ARGS)

kind-down:
	kind delete cluster --name $(KIND_NAME)

# Needs KUBECONFIG, and IMAGE as REPOSITORY:TAG. CORE=1 runs the main tests only. ARGS go to vitest.
e2e: build
	$(BIN)/vitest run --project kubernetes $(if $(CORE),--testNamePattern '\[core\]') $(ARGS)
