#!/usr/bin/env bash
# Makes the kind cluster NAME unless it is there, and installs this checkout in it. Further arguments go to Helm.
set -euo pipefail
cd "$(dirname "$0")/.."
name=$1
shift

for tool in docker kind kubectl helm; do
  command -v "$tool" >/dev/null || { echo "$tool is not on the PATH" >&2; exit 1; }
done
docker info >/dev/null
instances=/proc/sys/fs/inotify/max_user_instances
if [[ -r $instances ]] && (($(<$instances) < 512)); then
  echo "If pods fail with \"too many open files\", run: sudo sysctl fs.inotify.max_user_instances=512" >&2
fi

# A tag for each content, so that pods restart exactly when the image has changed. Provenance differs in every build.
BUILDX_NO_DEFAULT_ATTESTATIONS=1 docker build --tag orrery:kind .
id=$(docker image inspect --format '{{.Id}}' orrery:kind)
tag=kind-${id: -12}
docker tag orrery:kind "orrery:$tag"

if kind get clusters | grep -x "$name" >/dev/null; then
  kind export kubeconfig --name "$name"
else
  kind create cluster --name "$name" --config scripts/kind.yaml --wait 3m
fi
kind load docker-image --name "$name" "orrery:$tag"
helm upgrade --install orrery charts/orrery --kube-context "kind-$name" --namespace orrery --create-namespace \
  --set-string "image.tag=$tag" --wait --timeout 10m "$@"
echo "To run the tests: make e2e KUBECONFIG=${KUBECONFIG:-$HOME/.kube/config} IMAGE=orrery:$tag"
