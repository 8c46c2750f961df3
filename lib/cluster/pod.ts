// What the chart, the operator and the program in a pod agree on.

/** Followed by the role. */
export const podCommand = ["node", "/opt/orrery/bin/pod.js"];

export const podPorts = {
  http: 7070,
  /** Serves /metrics, /healthz and /readyz, without a token. */
  metrics: 9090,
};

/** The pod's one writable volume. */
export const podFolder = "/var/lib/orrery";

export const podTlsFolder = "/etc/orrery/pki";

export const podUser = 10_001;

export const podVariables = {
  /** JSON: the role's configuration, without secrets and without what follows from the other variables. */
  config: "ORRERY_CONFIG",
  token: "ORRERY_TOKEN",
  name: "POD_NAME",
  address: "POD_IP",
  host: "NODE_NAME",
};

export const podLabels = {
  name: "app.kubernetes.io/name",
  instance: "app.kubernetes.io/instance",
  component: "app.kubernetes.io/component",
  /** On a virtual cluster's namespace, and on all in it. */
  vc: "orrery.dev/virtual-cluster",
  /** The ScopeJob's name. */
  job: "orrery.dev/job",
  jobId: "orrery.dev/job-id",
};
