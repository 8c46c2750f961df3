// The faults of `make test`, and partitions of the network, at random and for long. `make soak` runs it in a network
// namespace of its own, so that its routing rules touch nothing else.
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { startChaos } from "#test/cluster/testing/chaos.ts";
import { Dice } from "#test/random/query-generator.ts";
import { addressOf } from "./own-address.cjs";

const [seed, minutes] = [Number(process.env.SEED ?? 1), Number(process.env.MINUTES ?? 20)];

const run = (command, words) => execFileSync(command, words.split(" "), { encoding: "utf8" });
const portOf = ({ url }) => new URL(url).port;

function takeNetwork() {
  const isOwn = JSON.parse(run("ip", "-json link")).every(({ flags }) => !flags.includes("UP"));
  if (!isOwn) throw new Error("run this with `make soak`, which gives it a network of its own");
  // Local addresses are looked up first, unless their rule is moved behind ours.
  for (const words of ["link set lo up", "rule add pref 100 lookup local", "rule del pref 0"]) run("ip", words);
}

test(`${minutes} minutes of faults and partitions (seed ${seed})`, { timeout: (minutes + 10) * 60_000 }, async () => {
  takeNetwork();
  const dice = new Dice(seed);
  const prefix = ["env", `NODE_OPTIONS=--require ${JSON.stringify(join(import.meta.dirname, "own-address.cjs"))}`];
  const chaos = await startChaos(dice, { prefix });
  const { cluster, nats, redis, faults } = chaos;

  async function dropping(selectors) {
    const rules = (action) => {
      for (const selector of new Set(selectors)) run("ip", `rule ${action} pref 10 ${selector} blackhole`);
    };
    rules("add");
    await sleep(3000 + dice.below(12_000));
    rules("del");
  }
  const port = (number) => [`ipproto tcp dport ${number}`, `ipproto tcp sport ${number}`];
  const outgoing = ({ name }) => [`from ${addressOf(name)}`, `to ${addressOf(name)}`];
  const link = ({ name }, number) => [
    `from ${addressOf(name)} ipproto tcp dport ${number}`,
    `to ${addressOf(name)} ipproto tcp sport ${number}`,
  ];
  const any = (role?) => dice.pick(cluster.processes(role));
  const portsOf = ({ pid }) =>
    run("ss", "-Htanp exclude time-wait")
      .split("\n")
      .flatMap((line) => (line.includes(`pid=${pid},`) ? line.split(/\s+/)[3].split(":").at(-1) : []));
  const partitions = {
    "isolate a process": (one = any()) => dropping([...outgoing(one), ...port(portOf(one))]),
    "a process hears nobody": () => dropping(port(portOf(any()))),
    "a process reaches nobody": () => dropping(outgoing(any())),
    "cut the workers apart": (all = cluster.processes("vertex")) =>
      dropping(all.flatMap((a) => all.flatMap((b) => link(a, portOf(b))))),
    "cut the frontend from a node": () => dropping(link(any("frontend"), portOf(any("extent-node")))),
    "cut a metadata replica from NATS": (one = any("metadata")) =>
      dropping(nats.servers.flatMap((server) => link(one, server.port))),
    "cut a metadata replica from Redis": () => dropping(link(any("metadata"), redis.port)),
    "isolate a NATS server": () => dropping(portsOf(dice.pick(nats.servers)).flatMap(port)),
  };

  const kills = Object.keys(faults).filter((name) => name.startsWith("kill"));
  for (const end = Date.now() + minutes * 60_000; Date.now() < end; ) {
    const [partition, kill] = [dice.pick(Object.keys(partitions)), dice.pick(kills)];
    if (dice.chance(50)) await chaos.suffer(dice.pick(Object.keys(faults)));
    else if (dice.chance(60)) await chaos.suffer(partition, partitions[partition]);
    else
      await chaos.suffer(`${partition}, and ${kill}`, () =>
        Promise.all([partitions[partition](), sleep(1500).then(faults[kill])]),
      );
    process.stdout.write(`${chaos.history.at(-1)}\n`);
  }
  const done = await chaos.verify();
  console.log(done);
  expect(Math.min(...Object.values(done))).toBeGreaterThanOrEqual(chaos.history.length);
});
