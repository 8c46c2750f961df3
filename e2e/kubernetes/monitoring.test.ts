// The chart's own Prometheus, beside the shared release, and every query of the dashboards and alerts against it.
// PROMETHEUS_IMAGE and GRAFANA_IMAGE replace the chart's images. GRAFANA_IMAGE=none is for a cluster that has none.
import { randomBytes } from "node:crypto";
import { buffer } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { parse, parseAllDocuments } from "yaml";
import { OrreryClient } from "#lib/client/index.ts";
import { alertTests } from "./alert-cases.ts";
import { apply, eventually, kubectl, run } from "./testing/commands.ts";
import { portForward } from "./testing/port-forward.ts";
import { release } from "./testing/release.ts";

const { PROMETHEUS_IMAGE, GRAFANA_IMAGE } = process.env;
const installation = `${release.namespace}/${release.name}`;
const vc = `watched-${randomBytes(3).toString("hex")}`;
const scrapeSeconds = 2;
const rounds = 2;

const render = async (monitoring) =>
  parseAllDocuments(await release.render({ monitoring }, "--show-only", "templates/monitoring/*")).flatMap(
    (document) => document.toJS() ?? [],
  );
const named = (objects, kind, part) =>
  objects.find((each) => each.kind === kind && each.metadata.name === `${release.name}-${part}`);
const partOf = (part) => stack.filter(({ metadata }) => metadata.name === `${release.name}-${part}`);
const remove = (items) =>
  run("kubectl", ["delete", "--ignore-not-found", "-f", "-"], {
    input: JSON.stringify({ apiVersion: "v1", kind: "List", items }),
  });

const stack = await render({
  scrapeInterval: `${scrapeSeconds}s`,
  stack: { enabled: true, prometheus: { image: PROMETHEUS_IMAGE }, grafana: { image: GRAFANA_IMAGE } },
});
const { rules } = parse(named(stack, "ConfigMap", "prometheus").data["alerts.yaml"]).groups[0];
const dashboards = Object.values(named(stack, "ConfigMap", "dashboards").data).map((json) => JSON.parse(json));
const queries = dashboards.flatMap(({ uid, panels }) =>
  panels.flatMap(({ title, targets = [] }) => targets.map((target) => ({ uid, title, ...target }))),
);
const queryOf = (uid, title) => queries.find((each) => each.uid === `orrery-${uid}` && each.title === title).expr;

const virtualCluster = {
  apiVersion: "orrery.dev/v1alpha1",
  kind: "VirtualCluster",
  metadata: { name: vc },
  spec: { tokens: 1, warmPool: 1, storageQuota: "10Mi" },
};

let prometheus: Awaited<ReturnType<typeof portForward>>;
let start: number;

/** As Grafana fills in the variables. */
function filled(expr) {
  const values = { installation, vc, __rate_interval: `${8 * scrapeSeconds}s`, __range: "1h" };
  return expr.replace(/\$(\w+)/g, (_, name) => values[name]);
}

async function ask(path, parameters = {}) {
  const response = await fetch(`${prometheus.url}/api/v1/${path}?${new URLSearchParams(parameters)}`);
  const { data, error } = await response.json();
  if (error) throw new Error(`${error}: ${parameters.query}`);
  return data;
}

const now = async (expr) => (await ask("query", { query: filled(expr) })).result;
const valuesNow = async (expr) => (await now(expr)).map(({ value }) => Number(value[1]));

/** The series that have had a number since the start. */
async function sinceStart(expr) {
  const { result } = await ask("query_range", { query: filled(expr), start, end: Date.now() / 1000, step: 1 });
  return result.filter(({ values }) => values.some(([, value]) => Number.isFinite(Number(value))));
}

async function work(client, round) {
  await client.files.write(`/numbers-${round}.csv`, [Buffer.from(`n\n${"1\n".repeat(2 ** 19 - 1)}`)]);
  await buffer((await client.files.read(`/numbers-${round}.csv`)).bytes);
  const scripts = [`SELECT sum(n) FROM '/numbers-${round}.csv'`, "SELECT 1", "SELECT no_such_column"];
  for (const { id } of await Promise.all(scripts.map((script) => client.jobs.submit({ script }))))
    await client.jobs.wait(id);
  await client.query("SELECT 1");
  await client.files.list("/");
}

async function workByKey(client) {
  const table = `keyed_${randomBytes(3).toString("hex")}`;
  await client.query(`CREATE TABLE ${table} (id INT PRIMARY KEY, name TEXT)`);
  await client.rows.put(table, [[1, "one"]]);
  expect((await client.rows.get(table, [[1]])).rows).toEqual([["1", "one"]]);
  await client.query(`DROP TABLE ${table} PURGE`);
}

beforeAll(async () => {
  await apply([virtualCluster, ...partOf("prometheus")]);
  await release.kubectl("rollout", "status", `deploy/${release.name}-prometheus`, "--timeout", "4m");
  prometheus = await portForward(release.namespace, `service/${release.name}-prometheus`, "http");
  await eventually(async () => (await now(queryOf("virtual-clusters", "Guaranteed tokens"))).length > 0);
  start = Date.now() / 1000;
  const { server, token, close } = await release.connect();
  try {
    // A rate needs a sample before the event, and a route has none before its first request.
    for (let round = 0; round < rounds; round++) {
      await sleep(2000 * scrapeSeconds);
      await work(new OrreryClient({ server, token, vc }), round);
      // Apart, so that the watched virtual cluster's figures stay round.
      await workByKey(new OrreryClient({ server, token }));
    }
  } finally {
    close();
  }
  await sleep(3000 * scrapeSeconds);
}, 600_000);

afterAll(async () => {
  prometheus?.close();
  await remove([virtualCluster, ...partOf("prometheus")]);
});

test("[core] Prometheus scrapes every service, and evaluates every alert", async () => {
  await eventually(async () => {
    const roles = (await now('min by (role) (up{job="$installation"}) == 1')).map(({ metric }) => metric.role);
    expect(roles.sort()).toEqual(["compiler", "extent-node", "frontend", "metadata", "scheduler"]);
  });
  const evaluated = (await ask("rules")).groups[0].rules.map(({ name, health }) => [name, health]);
  expect(evaluated).toEqual(rules.map(({ alert }) => [alert, "ok"]));
});

test("[core] every query of every dashboard returns data, with the labels that its legend names", async () => {
  expect(dashboards).toHaveLength(4);
  for (const { uid, title, expr, legendFormat, instant } of queries) {
    const [series] = await (instant ? now(expr) : sinceStart(expr));
    const labels = [...legendFormat.matchAll(/{{(\w+)}}/g)].map(([, label]) => label);
    expect.soft(series && Object.keys(series.metric), `${uid}, ${title}: ${expr}`).toEqual(labels.sort());
  }
});

test("[core] the dashboards' variables offer this installation and its virtual clusters", async () => {
  const variables = dashboards[0].templating.list.filter(({ type }) => type === "query");
  expect(variables.map(({ name }) => name)).toEqual(["installation", "vc"]);
  for (const { name, query } of variables) {
    const [, series, label] = /^label_values\((.*), (\w+)\)$/.exec(query);
    expect(await ask(`label/${label}/values`, { "match[]": filled(series) })).toContain(filled(`$${name}`));
  }
});

test("[core] the panels show what was done", async () => {
  const expected = [
    ["jobs", "Jobs succeeded", 2 * rounds],
    ["jobs", "Jobs failed", rounds],
    ["jobs", "Queries", rounds],
    ["jobs", "By error code", rounds],
    ["jobs", "Running", 0],
    ["virtual-clusters", "Guaranteed tokens", 1],
    ["storage", "Stored", rounds * 2 ** 20],
    ["storage", "Quota used", rounds / 10],
    ["storage", "Nodes missing", 0],
    ["storage", "Unreadable extents", 0],
  ];
  for (const [uid, title, value] of expected) expect.soft(await valuesNow(queryOf(uid, title)), title).toEqual([value]);
  const [tokenSeconds] = await valuesNow(queryOf("virtual-clusters", "Token time"));
  expect(tokenSeconds).toBeGreaterThan(0);
  expect(tokenSeconds).toBeLessThan(Date.now() / 1000 - start);
});

test("[core] every series that an alert reads exists, and no critical alert holds on a sound cluster", async () => {
  for (const { alert, expr, labels } of rules) {
    for (const [selector] of expr.matchAll(/\w+{.*?}/g))
      expect.soft(await sinceStart(selector), `${alert}: ${selector}`).not.toEqual([]);
    const holding = await now(expr);
    // Other tests leave causes for warnings, such as pods that they have killed.
    if (labels.severity === "critical") expect.soft(holding, alert).toEqual([]);
  }
});

test("[core] every alert fires on its fault, with its summary, and not short of it", async () => {
  const tests = alertTests(rules, installation, filled(queryOf("overview", "Alerts firing")));
  const tested = new Set(tests.map(({ alert_rule_test }) => alert_rule_test[0].alertname));
  expect([...tested]).toEqual(rules.map(({ alert }) => alert));
  const pod = ["exec", "-i", "-n", release.namespace, `deploy/${release.name}-prometheus`, "--"];
  const promtool = "cd /prometheus && cat > tests.json && TMPDIR=. promtool test rules tests.json >&2";
  const input = JSON.stringify({ rule_files: ["/etc/prometheus/alerts.yaml"], tests });
  await run("kubectl", [...pod, "sh", "-c", promtool], { input });
});

test("Grafana takes only its own password, has the dashboards, and reaches Prometheus", async ({ skip }) => {
  skip(GRAFANA_IMAGE === "none", "the cluster has no image of Grafana");
  const objects = [...partOf("dashboards"), ...partOf("grafana")];
  onTestFinished(() => remove(objects));
  await apply(objects);
  const name = `${release.name}-grafana`;
  await release.kubectl("rollout", "status", `deploy/${name}`, "--timeout", "4m");
  const password = await release.kubectl("exec", `deploy/${name}`, "-c", "grafana", "--", "cat", "/etc/admin/password");
  const { url, close } = await portForward(release.namespace, `service/${name}`, "http");
  onTestFinished(close);
  const get = (path, secret = password.trim()) =>
    fetch(`${url}/api/${path}`, { headers: { authorization: `Basic ${btoa(`admin:${secret}`)}` } });
  expect([(await fetch(`${url}/api/search`)).status, (await get("search", "admin")).status]).toEqual([401, 401]);
  for (const { uid } of dashboards) await eventually(async () => (await get(`dashboards/uid/${uid}`)).ok);
  expect(await (await get("datasources/uid/prometheus/health")).json()).toMatchObject({ status: "OK" });
});

test("the API server accepts Grafana under restricted pod security", async () => {
  const { metadata, spec } = named(stack, "Deployment", "grafana");
  const pod = { apiVersion: "v1", kind: "Pod", metadata, spec: spec.template.spec };
  await apply([pod, ...partOf("grafana"), ...partOf("dashboards")], "--dry-run=server");
});

test("Prometheus may only list the pods of its namespace", async () => {
  const account = `--as=system:serviceaccount:${release.namespace}:${release.name}-prometheus`;
  const may = (...what) => kubectl("auth", "can-i", ...what, account).then(Boolean, () => false);
  const own = ["-n", release.namespace];
  const answers = [may("list", "pods", ...own), may("list", "pods", "-A"), may("get", "secrets", ...own)];
  expect(await Promise.all(answers)).toEqual([true, false, false]);
});

test("for a Prometheus Operator, it renders the same alerts and dashboards, with the user's labels", async () => {
  const chosen = { enabled: true, labels: { release: "theirs" } };
  const monitoring = {
    ...{ serviceMonitor: chosen, podMonitor: chosen, prometheusRule: chosen, dashboards: chosen },
    disabledAlerts: [rules[0].alert],
  };
  const objects = await render(monitoring);
  expect(await render(monitoring)).toEqual(objects);
  const labelled = objects.filter(({ metadata }) => metadata.labels.release === "theirs").map(({ kind }) => kind);
  expect(labelled.sort()).toEqual(["ConfigMap", "PodMonitor", "PrometheusRule", "ServiceMonitor"]);
  expect(named(objects, "PrometheusRule", "alerts").spec.groups[0].rules).toEqual(rules.slice(1));
  expect(named(objects, "ConfigMap", "dashboards")).toMatchObject({
    metadata: { labels: { grafana_dashboard: "1" } },
    data: named(stack, "ConfigMap", "dashboards").data,
  });
  await expect(render({ ...monitoring, disabledAlerts: ["Mistyped"] })).rejects.toThrow("names Mistyped");
});
