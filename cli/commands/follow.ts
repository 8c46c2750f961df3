// `orrery run --follow`: asks the compiler whether anything is new, and runs a job only if it is.

import { parse } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Tally } from "#lib/catalog/progress.ts";
import { present } from "#lib/errors/assert.ts";
import { badUsage } from "#lib/errors/codes/job.ts";
import { toOrreryError } from "#lib/errors/unexpected.ts";
import { type Follow, idleMs, retryPauseMs, type StepFacts } from "#lib/plan/step.ts";
import { counted } from "#lib/text/amounts.ts";
import { checkFollowable } from "#services/compiler/continuous/script.ts";
import { checkParameters } from "#services/compiler/parameters.ts";
import type { Engine, RunOptions, Statement } from "../engine.ts";
import { exitStatus } from "../exit-status.ts";
import { note, print } from "../output/streams.ts";
import { readScript, type Script, withItsFiles } from "./script.ts";
import { inSession, type JobFlags, openEngine, type Session, throwFirstSyntaxError } from "./session.ts";

export interface FollowFlags {
  readonly follow?: boolean;
  readonly drain?: boolean;
  readonly close?: boolean;
  readonly name?: string;
  readonly lookup?: string[];
}

interface Flags extends JobFlags, FollowFlags {
  readonly json?: boolean;
}

const stepsPerEngine = 1000;

export function followOf(file: string, { follow, drain, close, name, lookup }: FollowFlags): Follow | undefined {
  if (!follow) {
    if (drain ?? close ?? name ?? lookup) throw badUsage("--drain, --close, --name and --lookup need --follow");
    return undefined;
  }
  return { name: name || parse(file).name, lookups: lookup, until: close ? "closed" : drain ? "drained" : undefined };
}

function stepLine(now: Tally, before: Tally): string {
  const late = now.lateRows - before.lateRows;
  return [
    `step ${now.steps}: read ${counted(now.bytes - before.bytes, "byte")}`,
    `wrote ${counted(now.rows - before.rows, "row")}`,
    ...(late > 0 ? [`left out ${counted(late, "late row")}`] : []),
    ...(now.isClosed ? ["closed"] : now.watermark ? [`watermark ${new Date(now.watermark).toISOString()}`] : []),
  ].join(", ");
}

/** An engine keeps a little of every file that it has read. So that this cannot pile up, it is replaced now and then. */
class Stepper {
  private runs = 0;
  /** The first is its session's to close. */
  private ownEngine: Engine | undefined;

  constructor(
    private engine: Engine,
    private statement: Statement,
    private readonly script: Script,
    private readonly flags: JobFlags,
  ) {}

  async look(options: RunOptions): Promise<StepFacts> {
    return present((await this.engine.compile(this.statement, options)).step, "a step");
  }

  async run(options: RunOptions): Promise<void> {
    (await this.engine.run(this.statement, options)).release();
    if (++this.runs % stepsPerEngine !== 0) return;
    const engine = await openEngine(this.flags);
    this.close();
    [this.engine, this.ownEngine] = [engine, engine];
    this.statement = present((await engine.parse(this.script.source, this.script.dialect)).at(-1));
  }

  close(): void {
    this.ownEngine?.close();
  }
}

async function takeSteps(session: Session, stepper: Stepper, follow: Follow, flags: Flags): Promise<void> {
  const { signal } = session;
  const options = { ...session.options, isInSession: true, follow };
  let told: Tally | undefined;
  const look = async (): Promise<StepFacts> => {
    const facts = await stepper.look(options);
    const { tally } = facts;
    if (!told && tally.steps > 0) note(`"${follow.name}" goes on after step ${tally.steps}`);
    if (told && tally.steps > told.steps) {
      if (flags.json) await print(`${JSON.stringify(tally)}\n`);
      else note(stepLine(tally, told));
    }
    told = tally;
    return facts;
  };

  for (let [failures, hasStepped] = [0, false]; ; ) {
    try {
      const { isIdle, unfinished, tally } = await look();
      if (tally.isClosed || (follow.until && (isIdle || hasStepped))) {
        note(...unfinished.map((path) => `the last row of ${path} waits for its line end, or for --close`));
        return;
      }
      if (isIdle) await sleep(idleMs, undefined, { signal });
      else await stepper.run({ ...options, onNote: note });
      [failures, hasStepped] = [0, !isIdle];
    } catch (thrown) {
      const error = toOrreryError(thrown);
      // Stopping loses nothing, but a drain that is stopped has not done what it was asked.
      if (signal.aborted && !follow.until) return;
      const pauseMs = retryPauseMs(error, ++failures);
      if (signal.aborted || pauseMs === undefined) throw error;
      if (error.fault === "system") note(`${error.message}; trying again`);
      await sleep(pauseMs);
    }
  }
}

export async function follow(file: string, flags: Flags): Promise<number> {
  const [read, terms] = [await readScript(file), present(followOf(file, flags))];
  const script = { ...read, source: await withItsFiles(read) };
  return inSession(flags, true, async (session) => {
    const statements = await session.engine.parse(script.source, script.dialect);
    throwFirstSyntaxError(statements);
    checkParameters(session.parameters.keys(), statements);
    checkFollowable(statements, script.source);
    for (const statement of statements.slice(0, -1)) (await session.run(statement)).release();
    const stepper = new Stepper(session.engine, present(statements.at(-1)), script, flags);
    await takeSteps(session, stepper, terms, flags).finally(() => stepper.close());
    return exitStatus.ok;
  });
}
