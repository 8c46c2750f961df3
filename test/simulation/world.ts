// The shipped metadata service, extent nodes and store client, over a pretend network, log and disks.
import { setMaxListeners } from "node:events";
import { metadataApi } from "#lib/cluster/metadata-api.ts";
import { unavailable } from "#lib/errors/codes/cluster.ts";
import { cancelled } from "#lib/errors/codes/evaluation.ts";
import { storeDamaged } from "#lib/errors/codes/store.ts";
import { toOrreryError } from "#lib/errors/unexpected.ts";
import { Endpoint, requestIdHeader } from "#lib/http/rpc.ts";
import { memorySoftState } from "#lib/soft-state/memory.ts";
import { nodeApi, replicaName } from "#lib/store/node-api.ts";
import { Store } from "#lib/store/store-files.ts";
import { delay } from "#lib/time/delay.ts";
import { repeat } from "#lib/time/repeat.ts";
import { Replicas } from "#services/extent-node/replicas.ts";
import { MetadataService } from "#services/metadata/service.ts";
import { PretendDisk } from "./disk.ts";

const never = new Promise(() => undefined);
const copyOf = (value) => JSON.parse(JSON.stringify(value ?? null));
const tokens = { sign: async (claims) => JSON.stringify(claims), verify: async (token) => JSON.parse(token) };
const operator = { token: JSON.stringify({ use: "operator" }) };

export class World {
  /** The run of each process that is now alive. */
  runs = new Map();
  /** Pairs of processes between which nothing gets through, and processes to which everything comes late. */
  cuts = new Set();
  slow = new Set();
  lossRate = 0;
  records = [];
  logStart = undefined;
  shared = memorySoftState();

  constructor(nodeCount) {
    this.nodes = Array.from({ length: nodeCount }, (_, index) => `node-${index}`);
    this.disks = new Map(this.nodes.map((name) => [name, new PretendDisk()]));
    /** The one node whose bytes may be lost or changed. */
    this.victim = this.nodes[Math.floor(Math.random() * nodeCount)];
    this.services = ["metadata-0", "metadata-1"];
    this.frontends = ["frontend-0", "frontend-1"];
    for (const name of this.processes) this.start(name);
  }

  get processes() {
    return [...this.nodes, ...this.services, ...this.frontends];
  }

  crash(name) {
    this.runs.get(name)?.stopper.abort();
    this.runs.delete(name);
    this.disks.get(name)?.crash();
  }

  start(name) {
    if (this.runs.has(name)) return;
    const stopper = new AbortController();
    setMaxListeners(0, stopper.signal);
    const run = { name, stopper, id: String(Math.random()), alive: () => (stopper.signal.aborted ? never : undefined) };
    this.runs.set(name, run);
    const link = this.linkOf(run);
    const endpoint = new Endpoint(
      metadataApi,
      name.endsWith("1") ? this.services.toReversed() : this.services,
      this.transportOf(run),
    );
    if (this.frontends.includes(name)) {
      Object.assign(run, { files: new Store(endpoint, link).files(operator), metadata: endpoint.as(operator) });
    } else if (this.nodes.includes(name)) void this.startNode(run, link, endpoint);
    else {
      const shared = Object.fromEntries(
        Object.keys(this.shared).map((key) => [key, (...args) => this.shared[key](...args)]),
      );
      const policy = { nodeCount: this.nodes.length, repairAfterMs: 5000 };
      run.service = new MetadataService({
        id: run.id,
        openLog: async () => this.logOf(run),
        shared,
        link,
        tokens,
        storageKey: "key",
        policy,
      });
      run.handlers = run.service.handlers;
      run.service.start(stopper.signal);
    }
  }

  async startNode(run, link, endpoint) {
    const { name, id } = run;
    const replicas = await Replicas.open(name, this.disks.get(name).mountedBy(run.alive));
    run.replicas = replicas;
    run.handlers = {
      inventory: ({ prefix }) => replicas.inventory(prefix),
      inspect: ({ names, deep }) => Promise.all(names.map((each) => replicas.inspect(each, deep))),
      remove: ({ names }) => Promise.all(names.map((each) => replicas.remove(each))),
      pull: ({ source, length, generation }) => replicas.pull(source, length, generation, link),
    };
    const metadata = endpoint.as({ token: JSON.stringify({ use: "service", role: "extent-node" }) });
    const beat = () => {
      const storage = { zone: name, usedBytes: replicas.usedBytes, freeBytes: replicas.freeBytes };
      return metadata.heartbeat(
        { name, url: `http://${name}`, host: "", incarnation: id, storage },
        { persistMs: 1000 },
      );
    };
    await repeat("heartbeat", 500, beat, run.stopper.signal);
  }

  /** A request or its answer may be lost or late. One that is late still takes effect after its sender has given up. */
  call(from, to, { patienceMs = 10_000, signal }, work) {
    const travel = async () => {
      const lateness = this.slow.has(to) || this.slow.has(from.name) ? 6000 : Math.random() < 0.02 ? 300 : 0;
      if (lateness > 0 || Math.random() < 0.3) await delay(Math.floor(Math.random() * (lateness + 10)));
      if (this.cuts.has([from.name, to].sort().join()) || Math.random() < this.lossRate) await never;
    };
    return new Promise((resolve, reject) => {
      if (from.stopper.signal.aborted) return;
      const end = (settle, value) => {
        clearTimeout(timer);
        signal?.removeEventListener("abort", abort);
        if (!from.stopper.signal.aborted) settle(value);
      };
      const abort = () => end(reject, cancelled());
      const timer = setTimeout(() => end(reject, unavailable(to, "no answer")), patienceMs);
      signal?.addEventListener("abort", abort);
      const deliver = async () => {
        await travel();
        const target = this.runs.get(to);
        if (to !== "log" && !target?.handlers) throw unavailable(to, "refused");
        const outcome = (async () => work(target))();
        await outcome.catch(() => undefined);
        await target?.alive();
        await travel();
        return outcome;
      };
      deliver().then(
        (value) => end(resolve, value),
        (error) => end(reject, toOrreryError(error)),
      );
    });
  }

  transportOf(run) {
    return ({ url, token, headers, json, ...options }) => {
      const [to, name] = url.split("/").slice(-2);
      const call = { token, requestId: headers[requestIdHeader], signal: run.stopper.signal };
      const input = copyOf(json);
      return this.call(run, to, options, async ({ handlers }) => copyOf(await handlers[name](input, call)));
    };
  }

  linkOf(run) {
    const world = this;
    return {
      append: ({ extent }, { node, generation }, { offset, blocks, target, ...options }) =>
        this.call(run, node, options, ({ replicas }) =>
          replicas.append(replicaName(extent, generation), offset, [Buffer.from(blocks)], target),
        ),
      async *read({ extent }, { node, generation }, range, signal) {
        yield* await world.call(run, node, { signal }, async ({ replicas }) => {
          const chunks = [];
          for await (const chunk of replicas.read(replicaName(extent, generation), range)) chunks.push(chunk);
          return chunks;
        });
      },
      manage: (url, token) => new Endpoint(nodeApi, [url], this.transportOf(run)).as({ token }),
    };
  }

  /** Like NATS: reads may be stale, and an append that fails may have happened. */
  logOf(run) {
    const ask =
      (work) =>
      (...args) =>
        this.call(run, "log", { patienceMs: 2000 }, () => work(...args));
    const end = () => this.records.at(-1)?.position ?? this.logStart;
    const check = (position) => {
      if (!(position >= this.logStart && position <= end()))
        throw storeDamaged("the log", `it lacks record ${position}`);
    };
    return {
      readsAreCurrent: false,
      start: ask(() => this.logStart),
      create: ask(() => {
        this.logStart ??= 0;
      }),
      read: ask((after) => {
        check(after);
        const entries = this.records.slice(after - this.logStart);
        return run.service.running && Math.random() < 0.1 ? [] : entries;
      }),
      append: ask((entry) => {
        check(entry.position - 1);
        return entry.position === end() + 1 && this.records.push(entry) > 0;
      }),
      trim: ask((position) => {
        this.records = this.records.filter((entry) => entry.position > position);
        this.logStart = Math.max(this.logStart, position);
      }),
    };
  }
}
