import { setMaxListeners } from "node:events";
import { mkdirSync, realpathSync, rmSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { defaultHome } from "#lib/catalog/names.ts";
import { defaultVc } from "#lib/cluster/access.ts";
import { metadataAt } from "#lib/cluster/metadata-api.ts";
import { present } from "#lib/errors/assert.ts";
import { needsRecovery, unavailable } from "#lib/errors/codes/cluster.ts";
import type { OrreryError } from "#lib/errors/error.ts";
import { isUnavailable } from "#lib/http/request.ts";
import { tlsFiles, useTls } from "#lib/http/tls.ts";
import { delay } from "#lib/time/delay.ts";
import type { FrontendConfig } from "#services/frontend/main.ts";
import { tokensFrom } from "#services/metadata/tokens.ts";
import { exitStatus } from "../exit-status.ts";
import { note } from "../output/streams.ts";
import { stopSignal } from "../signals.ts";
import { enterHome, remember, settle, writePrivate } from "./home.ts";
import { layOut, type UpFlags } from "./layout.ts";
import { Supervised } from "./supervised.ts";

const maxFalseStarts = 3;
const reminderMs = 10_000;

function checkStarts(processes: readonly Supervised[]): void {
  const failing = processes.find(({ deaths }) => deaths >= maxFalseStarts);
  if (failing) throw unavailable(failing.plan.config.name, failing.lastWords).hinting(`see ${failing.logPath}`);
}

/** A halted metadata service counts as ready, since recovering it takes the cluster's token. */
async function untilReady(processes: readonly Supervised[], token: string, signal: AbortSignal): Promise<void> {
  const metadata = metadataAt(present(processes[0]).plan.config.metadata).as({ token });
  for (let reminded = Date.now(); ; await delay(50, signal)) {
    checkStarts(processes);
    const obstacle = await metadata.identify({}, { signal, persistMs: 0 }).then(
      () => undefined,
      (error: OrreryError) => error,
    );
    const isHalted = obstacle?.code === needsRecovery.code;
    if (obstacle && !isHalted && !isUnavailable(obstacle)) throw obstacle;
    const unready = processes.filter(({ isReady }) => !isReady).map(({ plan }) => plan.config.name);
    if (unready.length === 0 && (!obstacle || isHalted))
      return obstacle && note(obstacle.message, `hint: ${obstacle.hint}`);
    if (Date.now() - reminded < reminderMs) continue;
    reminded = Date.now();
    note(obstacle?.message ?? `waiting for ${unready.join(", ")}`);
  }
}

export async function up(flags: UpFlags): Promise<number> {
  const dir = resolve(flags.dir);
  const program = join(dirname(realpathSync(present(process.argv[1]))), "service.js");
  const lock = await enterHome(dir);
  const clusterFile = join(dir, "cluster.json");
  const [stopper, interrupted] = [new AbortController(), stopSignal()];
  setMaxListeners(0, stopper.signal);
  interrupted.addEventListener("abort", () => stopper.abort());
  let running: Promise<unknown> = Promise.resolve();
  try {
    rmSync(clusterFile, { force: true });
    if (flags.tls) useTls(flags.tls);
    const settings = await settle(dir, flags);
    if (settings.extentNodes < 3)
      note(`With fewer than 3 extent nodes, each byte has only ${settings.extentNodes} of its 3 copies.`);
    const token = await tokensFrom(settings.secret).sign({ use: "operator" });
    mkdirSync(join(dir, "logs"), { recursive: true });
    const plans = await layOut(dir, flags, settings);
    const processes = plans.map((plan) => new Supervised(plan, program, join(dir, "logs", `${plan.config.name}.log`)));
    const frontend = present(plans.find(({ role }) => role === "frontend")).config as FrontendConfig;
    const server = frontend.url;
    const address = `${new URL(server).hostname}:${frontend.postgres.port}/${defaultHome.database}`;
    const postgres = `postgresql://${defaultVc}:${token}@${address}${frontend.postgres.tls ? "?sslmode=require" : ""}`;
    let isReady = false;
    const publish = (): void => {
      const listed = processes.map(({ pid, plan: { role, config, metrics } }) => ({
        role,
        name: config.name,
        pid,
        dir: config.dir,
        url: config.url,
        metrics: `http://${metrics.host}:${metrics.port}/metrics`,
      }));
      try {
        if (isReady) writePrivate(clusterFile, { server, token, postgres, processes: listed });
      } catch (error) {
        note(`cannot write ${clusterFile}: ${(error as Error).message}`);
      }
    };
    running = Promise.all(
      processes.map((each) => {
        const onDeath = (how: string): void =>
          note(`${each.plan.config.name} ${how}, and is started again; see ${each.logPath}`);
        return each.run({ onChange: publish, onDeath }, stopper.signal);
      }),
    );
    await untilReady(processes, token, stopper.signal);
    await remember(dir, settings);
    isReady = true;
    publish();
    note(
      `Orrery is ready. In another terminal:`,
      `  export ORRERY_SERVER=${server}`,
      ...(flags.tls ? [`  export NODE_EXTRA_CA_CERTS=${tlsFiles(flags.tls).ca}`] : []),
      `  export ORRERY_TOKEN=$(node -p 'require(process.argv[1]).token' ${shellWord(clusterFile)})`,
      `  PGPASSWORD=$ORRERY_TOKEN psql postgresql://${defaultVc}@${address}`,
    );
    await running;
  } catch (error) {
    if (!interrupted.aborted) throw error;
  } finally {
    stopper.abort();
    await running;
    for (const path of [clusterFile, join(dir, "cache")]) rmSync(path, { recursive: true, force: true });
    lock.close();
  }
  return exitStatus.ok;
}

function shellWord(text: string): string {
  return `'${text.replaceAll("'", `'\\''`)}'`;
}
