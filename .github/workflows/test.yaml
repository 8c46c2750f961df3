name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with: { persist-credentials: false }
      - uses: actions/setup-node@v5
        with: { node-version: 24, cache: npm }
      # Ubuntu's NATS is too old.
      - name: Install NATS and Redis
        run: |
          sudo apt-get update
          sudo apt-get install --yes --no-install-recommends redis-server
          container=$(docker create "$(yq .nats.image charts/orrery/values.yaml)")
          sudo docker cp "$container:/usr/local/bin/nats-server" /usr/local/bin/
      # Some tests run in a user namespace, which Ubuntu restricts.
      - run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: make test
      - run: make test-layouts test-store

  kind:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        helm: [v3.19.0, v4.2.0]
    env:
      KUBECONFIG: /tmp/kubeconfig
    steps:
      - uses: actions/checkout@v5
        with: { persist-credentials: false }
      - uses: actions/setup-node@v5
        with: { node-version: 24, cache: npm }
      - uses: azure/setup-helm@v4
        with:
          version: ${{ matrix.helm }}
      - uses: helm/kind-action@v1
        with: { install_only: true, version: v0.33.0, ignore_failed_clean: true }
      - run: sudo sysctl fs.inotify.max_user_instances=512
      - run: make kind-up
      - name: make e2e
        run: make e2e IMAGE="$(kubectl -n orrery get deployment orrery-frontend -o jsonpath='{.spec.template.spec.containers[0].image}')"
      - if: failure()
        run: kind export logs --name orrery /tmp/kind-logs
      - if: failure()
        uses: actions/upload-artifact@v4
        with:
          name: kind-logs-${{ matrix.helm }}
          path: /tmp/kind-logs
