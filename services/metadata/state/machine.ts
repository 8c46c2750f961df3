// The deterministic state machine: a record of the log in, the results of its commands out.

import { createHash } from "node:crypto";
import { unavailable } from "#lib/errors/codes/cluster.ts";
import { storeTooNew } from "#lib/errors/codes/store.ts";
import type { OrreryError } from "#lib/errors/error.ts";
import { toOrreryError } from "#lib/errors/unexpected.ts";
import { accessCommands } from "./access.ts";
import { audited } from "./audit.ts";
import { type Actor, authorize } from "./authority.ts";
import { backupCommands } from "./backups.ts";
import { compactionCommands } from "./compactions.ts";
import { type Command, once } from "./context.ts";
import { erasureCommands } from "./erasures.ts";
import { extentCommands } from "./extents.ts";
import { housekeepingCommands } from "./housekeeping.ts";
import { jobCommands } from "./jobs.ts";
import { farSideCommands } from "./mirrors/far-side.ts";
import { sparingMirrors } from "./mirrors/guard.ts";
import { sourceCommands } from "./mirrors/source.ts";
import { withinQuota } from "./quota.ts";
import { recordCommands } from "./records.ts";
import { rowCommands } from "./row-commits.ts";
import { schedulingCommands } from "./scheduling.ts";
import type { State } from "./state.ts";
import { streamCommands } from "./streams.ts";
import type { RowTable } from "./table.ts";

/** Of records and snapshots. It must rise whenever a command comes to mean something else. */
export const formatVersion = 7;

export const commands = {
  ...streamCommands,
  ...extentCommands,
  ...jobCommands,
  ...recordCommands,
  ...rowCommands,
  ...schedulingCommands,
  ...accessCommands,
  ...backupCommands,
  ...sourceCommands,
  ...farSideCommands,
  ...erasureCommands,
  ...compactionCommands,
  ...housekeepingCommands,
};
export type CommandName = keyof typeof commands;
export type CommandInput<Name extends CommandName> = Parameters<(typeof commands)[Name]["run"]>[0];
export type CommandOutput<Name extends CommandName> = ReturnType<(typeof commands)[Name]["run"]>;

export interface Proposal {
  readonly name: CommandName;
  readonly input: unknown;
  readonly actor: Actor;
  /** Proposals with one `request` take effect once. */
  readonly request?: string | undefined;
  /** When it reached a replica. */
  readonly received: number;
}

export interface LogRecord {
  readonly version: number;
  readonly time: number;
  readonly seed: string;
  readonly proposals: readonly Proposal[];
}

export type Outcome = { readonly result: unknown } | { readonly error: OrreryError };

const requestMemoryMs = 5 * 60_000;
const appendKeyMemory = { ms: 7 * 86_400_000, count: 2_000_000 };

function forget(
  table: RowTable<{ readonly id: string; readonly time: number }>,
  before: number,
  most = Infinity,
): void {
  for (const { id, time } of table.values()) {
    if (time >= before && table.size <= most) return;
    table.delete(id);
  }
}

export function checkVersion(version: number, where: string): void {
  if (version > formatVersion) throw storeTooNew(where, version, formatVersion).hinting("upgrade Orrery");
}

export function applyRecord(state: State, position: number, record: LogRecord): Outcome[] {
  checkVersion(record.version, `record ${position} of the metadata`);
  state.position = position;
  if (record.proposals.length === 0) return [];
  state.time = Math.max(state.time, record.time);
  forget(state.tables.requests as never, state.time - requestMemoryMs);
  forget(state.tables.appendKeys as never, state.time - appendKeyMemory.ms, appendKeyMemory.count);
  let ids = 0;
  const newId = (): string => createHash("sha256").update(`${record.seed} ${ids++}`).digest("hex").slice(0, 20);
  return record.proposals.map(({ name, input, actor, request, received }): Outcome => {
    const { need, run } = commands[name] as Command<unknown, unknown>;
    const execute = (): unknown => {
      // Its caller has tried elsewhere meanwhile, and that try may have been forgotten.
      if (record.time - received > requestMemoryMs / 2)
        throw unavailable("the metadata service", "the request waited too long");
      const caller = authorize(state, actor, need, state.time);
      const context = { state, caller, newId };
      const ownMirror = name in farSideCommands ? (input as { name: string }).name : undefined;
      const change = (): unknown => sparingMirrors(state, caller.vc, ownMirror, () => run(input, context));
      return audited(name, input, context, () => withinQuota(state, caller.vc, change));
    };
    try {
      return { result: once(state, request, () => state.journal.atomically(execute)) };
    } catch (error) {
      return { error: toOrreryError(error) };
    }
  });
}
