// The job repository. An ended job's record is held here until the upkeep files it, with others, in one stream.
import { withVcDefaults } from "#lib/cluster/virtual-cluster.ts";
import { present } from "#lib/errors/assert.ts";
import { OrreryError } from "#lib/errors/error.ts";
import { type KeptTrace, maxTraces, type RecordBody, type SentTrace } from "#lib/history/packed.ts";
import { indexLineOf, joinTouched } from "#lib/history/search.ts";
import type { Piece } from "#lib/store/layout.ts";
import { type Context, command, type Input } from "./context.ts";
import { accept, disown } from "./extents.ts";
import type { Job, JobRecordRow } from "./rows.ts";
import type { State } from "./state.ts";
import { newStream, retire } from "./tree.ts";

/** Of each virtual cluster's queries, and again of its submitted jobs. */
const keptRecords = 20_000;

export const maxEvents = 1000;
export const untouched = { read: [], wrote: [] };

const streamsOf = (traces: readonly KeptTrace[]): string[] =>
  traces.flatMap(({ stream, checkpoint }) => stream ?? checkpoint ?? []);

/** Takes a stream off the quota. */
export function exempt(state: State, id: string): string {
  return state.tables.entries.set({ ...present(state.tables.entries.get(id)), isExempt: true }).id;
}

function recordStream(context: Context, pieces: readonly Piece[]): string {
  return context.state.journal.atomically(() => {
    accept(context, pieces);
    const { id } = newStream(context, "job records", pieces);
    for (const { extent } of pieces) disown(context.state, extent);
    return exempt(context.state, id);
  });
}

/** It replaces one of the same statement, or else the last if there are too many. */
export function addTrace(state: State, traces: readonly KeptTrace[], trace: KeptTrace): KeptTrace[] {
  const isReplacing = traces.at(-1)?.index === trace.index || traces.length >= maxTraces;
  if (isReplacing) for (const stream of streamsOf(traces.slice(-1))) retire(state, stream);
  return [...(isReplacing ? traces.slice(0, -1) : traces), trace];
}

/** A trace that cannot be kept does not fail its statement. */
export function withTrace(context: Context, job: Job, sent: SentTrace | undefined): Job {
  if (!sent) return job;
  const { index, inline, pieces } = sent;
  const touched = { ...job, touched: joinTouched(job.touched ?? untouched, sent) };
  if (!inline && !pieces) return touched;
  try {
    const trace = pieces ? { index, stream: recordStream(context, pieces) } : { index, inline };
    return { ...touched, traces: addTrace(context.state, job.traces ?? [], trace) };
  } catch (error) {
    if (error instanceof OrreryError) return touched;
    throw error;
  }
}

export function holdRecord(state: State, { id, vc, request, touched = untouched }: Job, held: RecordBody): void {
  const line = indexLineOf(held.job, request.script, touched);
  // An id may be used again once its job is forgotten.
  if (state.tables.records.get(id)) dropRecord(state, id);
  state.tables.records.set({ id, vc, interactive: request.interactive, line, streams: streamsOf(held.traces), held });
}

export function dropRecord(state: State, id: string): void {
  const { streams, filed } = present(state.tables.records.get(id));
  state.tables.records.delete(id);
  for (const stream of streams) retire(state, stream);
  if (filed && state.recordsByStream.get(filed.stream).size === 0) retire(state, filed.stream);
}

export function isPastRetention(state: State, vc: string, ended: number | undefined, now: number): boolean {
  return (ended ?? now) + 1000 * withVcDefaults(state.tables.vcs.get(vc)?.settings).historySeconds <= now;
}

export function* surplusRecords(state: State, now: number): Iterable<string> {
  for (const group of state.recordGroups.keys()) {
    const ids = state.recordGroups.get(group);
    let surplus = ids.size - keptRecords;
    for (const id of ids) {
      const { vc, line } = present(state.tables.records.get(id));
      if (surplus-- <= 0 && !isPastRetention(state, vc, line.entry.ended, now)) break;
      yield id;
    }
  }
}

export interface Filing {
  readonly pieces: readonly Piece[];
  /** Where they lie now, if they are filed again. */
  readonly from?: string | undefined;
  /** Set to file none if one has gone meanwhile, as its bytes would stay among the others'. */
  readonly isWhole?: boolean;
  readonly records: readonly { readonly id: string; readonly start: number; readonly end: number }[];
}

export const recordCommands = {
  /** From the manager of a job that was cancelled, or failed by the scheduler, while a statement ran. */
  saveLastTrace: command("trace", ({ trace, events }: Input<"saveLastTrace">, { state, caller }) => {
    const record = state.tables.records.get(present(caller.job).id);
    if (!record?.held || trace.index !== record.held.job.statements) return {};
    const { index, inline, read } = trace;
    const traces = inline ? addTrace(state, record.held.traces, { index, inline }) : record.held.traces;
    const line = { ...record.line, ...joinTouched(record.line, { read, wrote: [] }) };
    // Otherwise the checkpoint stays, and has its own.
    const told = inline ? [...record.held.events, ...events].slice(-2 * maxEvents) : record.held.events;
    state.tables.records.set({
      ...record,
      line,
      streams: streamsOf(traces),
      held: { ...record.held, traces, events: told },
    });
    return {};
  }),

  fileRecords: command("file", ({ pieces, from, isWhole, records }: Filing, context) => {
    const { state, caller } = context;
    const stream = recordStream(context, pieces);
    const hasLost = isWhole && records.some(({ id }) => !state.tables.records.get(id));
    const hadRecords = from !== undefined && state.recordsByStream.get(from).size > 0;
    for (const { id, start, end } of hasLost ? [] : records) {
      const record: JobRecordRow | undefined = state.tables.records.get(id);
      if (record?.vc !== caller.vc || record.filed?.stream !== from) continue;
      state.tables.records.set({ ...record, held: undefined, filed: { stream, start, end } });
    }
    if (state.recordsByStream.get(stream).size === 0) retire(state, stream);
    if (hadRecords && state.recordsByStream.get(from).size === 0) retire(state, from);
  }),
};
