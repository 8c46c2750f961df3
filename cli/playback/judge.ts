// Plays one job, and decides what each difference means.
import { isDeepStrictEqual } from "node:util";
import type { CatalogSnapshot } from "#lib/catalog/editor.ts";
import { present } from "#lib/errors/assert.ts";
import { toOrreryError } from "#lib/errors/unexpected.ts";
import type { JobRecord, StatementTrace } from "#lib/history/record.ts";
import { type JobPlan, jobPlanVersion } from "#lib/plan/job-plan.ts";
import { type JobOutput, rowsChangedBy } from "#lib/plan/output.ts";
import { rowsChangedIn } from "#lib/plan/report.ts";
import { digestOfRows } from "#lib/plan/result-digest.ts";
import { isGone, type Origin } from "../rerun/origin.ts";
import { compareRows, type Difference } from "./compare.ts";
import { type Content, contentOf, rowOutputs } from "./contents.ts";
import { Originals, recordedDigest } from "./originals.ts";
import { type Past, rewound } from "./past.ts";
import { planDiff } from "./plan-diff.ts";
import { type Played, type Replay, replay } from "./replay.ts";
import { type JobPlayback, type OutputReport, type StatementReport, worstOf } from "./report.ts";
import { type Outcome, Sandbox, type Shelf } from "./sandbox.ts";
import { describesCatalog, whyUnrepeatable } from "./unrepeatable.ts";

const slowdown = { factor: 1.5, ms: 250 };
const mostInputsNamed = 3;
/** Above this, a result is not read into memory for its digest, and cannot be the one that had a digest. */
const maxDigestedBytes = 2 ** 28;

type Finding = Omit<OutputReport, "name">;

const codeOf = ({ stages }: JobPlan): unknown => stages.map(({ steps }) => steps.map(({ sql }) => sql));
const columnsOf = ({ fields }: JobOutput): unknown => fields.map(({ name, type }) => [name, type]);
const hasFloats = ({ fields }: JobOutput): boolean => fields.some(({ type }) => type.kind.startsWith("float"));

const describesSystem = (command: string): boolean => /^(?:EXPLAIN|SHOW|DESCRIBE)/.test(command);

/** The plan of a session's COMMIT depends on the session's earlier jobs, and that of a listing on what it lists. */
function hasComparablePlan({ command, text }: Played): boolean {
  return !/^(?:COMMIT|ROLLBACK)/.test(command) && !describesSystem(command) && !describesCatalog(text);
}

export class Judge {
  private readonly originals: Originals;
  private readonly sandbox: Sandbox;
  private readonly recordedRuns = new Map<StatementTrace, Promise<Outcome | string>>();
  private second: Promise<Replay> | undefined;

  constructor(
    private readonly record: JobRecord,
    private readonly past: Past,
    private readonly shelf: Shelf,
    private readonly now: CatalogSnapshot,
    private readonly origin: Origin,
  ) {
    this.originals = new Originals(record, shelf.origin, now, origin.history);
    this.sandbox = new Sandbox(shelf, past);
  }

  async play(): Promise<{ playback: JobPlayback; played: readonly Played[] }> {
    const { id, name } = this.record.job;
    if (this.record.script.follow) {
      const reason = "it belongs to a continuous job, whose positions have moved on";
      return { playback: { id, name, verdict: "not-compared", reason, statements: [] }, played: [] };
    }
    const { statements: played, error } = await replay(this.record, this.sandbox, this.shelf.signal);
    const statements: StatementReport[] = [];
    for (const [index, statement] of played.entries()) statements.push(await this.judgeStatement(index, statement));
    const found = statements.flatMap(({ outputs }) => outputs.map(({ verdict }) => verdict));
    const excuse =
      error && (this.changedInputs() ?? (isGone(error) ? "a file that it needs has changed or gone" : undefined));
    if (error) found.push(excuse ? "inputs-changed" : "failed");
    const reason = excuse ?? (found.length === 0 ? "it gives no rows to compare" : undefined);
    return { playback: { id, name, verdict: worstOf(found), reason, error: error?.toFailure(), statements }, played };
  }

  private changedInputs(): string | undefined {
    const names = [...new Set([...this.past.changed, ...this.sandbox.newer])];
    if (names.length === 0) return undefined;
    const more = names.length > mostInputsNamed ? ` and ${names.length - mostInputsNamed} more` : "";
    return `${names.slice(0, mostInputsNamed).join(", ")}${more} changed or went since it ran`;
  }

  private async judgeStatement(index: number, played: Played): Promise<StatementReport> {
    const { trace, plan } = played;
    const now = rowOutputs(plan);
    const then = trace ? rowOutputs(trace.plan) : now;
    const outputs: OutputReport[] = [];
    for (const name of new Set([...then.keys(), ...now.keys()])) {
      const finding = await this.compareOutput(played, then.get(name), now.get(name)).catch((error): Finding => {
        if (this.shelf.signal.aborted) throw error;
        return { verdict: "not-compared", reason: `it cannot be read back: ${toOrreryError(error).message}` };
      });
      outputs.push({ name, ...finding });
    }
    const counts = [rowsChangedIn(trace?.stages ?? []), rowsChangedBy(played.parts.flat(), plan.outputs)];
    const isCounted = !counts.includes(undefined) && this.past.changed.length === 0;
    if (isCounted && counts[0] !== counts[1] && !outputs.some(({ verdict }) => verdict === "changed")) {
      const reason = `${counts[1]}, and before ${counts[0]}`;
      outputs.push({ name: "the number of rows written", verdict: "changed", baseline: "row-count", reason });
    }
    for (const [at, output] of outputs.entries())
      if (output.verdict === "changed")
        outputs[at] = { ...output, ...(await this.explain(index, played, output.name)) };
    const diff = trace && hasComparablePlan(played) ? planDiff(trace.plan, plan) : [];
    return { index, planDiff: diff, outputs, ...(await this.time(index, played)) };
  }

  private async compareOutput(played: Played, was: number | undefined, at: number | undefined): Promise<Finding> {
    const { trace, command } = played;
    if (!trace) return { verdict: "not-compared", reason: "the record lacks this statement" };
    if (this.past.changed.length > 0) return { verdict: "inputs-changed", reason: present(this.changedInputs()) };
    if (describesSystem(command)) return { verdict: "not-compared", reason: "it describes the system" };
    if (was === undefined || at === undefined)
      return {
        verdict: "changed",
        reason: was === undefined ? "it was not written before" : "it is no longer written",
      };
    const [recorded, content] = [present(trace.plan.outputs[was]), contentOf(played, at, this.shelf)];
    if (!isDeepStrictEqual(columnsOf(recorded), columnsOf(content.output)))
      return { verdict: "changed", reason: "its columns have other names or types" };

    const original = await this.originals.content(trace, recorded, played);
    if (original) {
      const difference = await this.compare(original, content);
      return difference
        ? { verdict: "changed", baseline: "original", difference }
        : { verdict: "same", baseline: "original" };
    }
    const digest = recorded.target.kind === "result" ? recordedDigest(trace) : undefined;
    const parts = present(played.parts[at]);
    const isSmall = parts.reduce((sum, { bytes }) => sum + bytes, 0) <= maxDigestedBytes;
    if (digest !== undefined && isSmall && digest === digestOfRows(parts))
      return { verdict: "same", baseline: "digest" };

    const rerun = await this.runRecorded(trace);
    const difference =
      typeof rerun === "string" ? undefined : await this.compare(contentOf(rerun, was, this.shelf), content);
    if (difference) return { verdict: "changed", baseline: "recorded-plan", difference };
    // A digest cannot allow for the last digits of a float.
    if (digest !== undefined && !hasFloats(recorded)) return { verdict: "changed", baseline: "digest" };
    if (typeof rerun !== "string") return { verdict: "agrees", baseline: "recorded-plan" };
    return { verdict: "not-compared", reason: `the original is gone, and its recorded plan does not run: ${rerun}` };
  }

  /** A cause of a difference other than this version of Orrery, if there is one. */
  private async explain(index: number, played: Played, name: string): Promise<Partial<Finding>> {
    const changed = this.changedInputs();
    if (changed) return { verdict: "inputs-changed", reason: changed };
    if (describesCatalog(played.text))
      return { verdict: "inputs-changed", reason: "it reads the catalog as it is now" };
    const { statements } = await this.playAgain();
    const [again, at] = [statements[index], rowOutputs(played.plan).get(name)];
    const differs =
      again &&
      (at === undefined
        ? rowsChangedBy(again.parts.flat(), again.plan.outputs) !==
          rowsChangedBy(played.parts.flat(), played.plan.outputs)
        : await this.compare(contentOf(played, at, this.shelf), contentOf(again, at, this.shelf)).catch(
            () => undefined,
          ));
    if (differs) return { verdict: "unrepeatable", reason: "two runs here differ from each other too" };
    const reason = statements.slice(0, index + 1).flatMap(({ plan, text }) => whyUnrepeatable(plan, text) ?? [])[0];
    return reason ? { verdict: "unrepeatable", reason } : {};
  }

  private async time(index: number, played: Played): Promise<Pick<StatementReport, "ms" | "baselineMs" | "slower">> {
    const { trace, plan } = played;
    let baselineMs: number | undefined;
    if (trace && this.past.changed.length === 0) {
      if (!this.origin.isCluster) baselineMs = (trace.ended ?? trace.started) - trace.started;
      else if (!isDeepStrictEqual(codeOf(trace.plan), codeOf(plan))) {
        const rerun = await this.runRecorded(trace);
        baselineMs = typeof rerun === "string" ? undefined : rerun.ms;
      }
    }
    const isSlow = (ms: number): boolean => baselineMs !== undefined && ms > slowdown.factor * baselineMs + slowdown.ms;
    // The first run also fetched the files, and the machine may have been busy.
    const ms = isSlow(played.ms)
      ? Math.min(played.ms, (await this.playAgain()).statements[index]?.ms ?? Infinity)
      : played.ms;
    return { ms: Math.round(ms), baselineMs: baselineMs && Math.round(baselineMs), slower: isSlow(ms) };
  }

  private playAgain(): Promise<Replay> {
    this.second ??= replay(this.record, new Sandbox(this.shelf, this.past), this.shelf.signal);
    return this.second;
  }

  /** On the catalog as that very statement found it. A text says why it did not run. */
  private runRecorded(trace: StatementTrace): Promise<Outcome | string> {
    if (trace.plan.version !== jobPlanVersion) return Promise.resolve("it is in another version's format");
    const run = async (): Promise<Outcome> => {
      const catalogChanges = trace.plan.catalogChanges.filter(({ kind }) => kind !== "transaction");
      const { catalog } = rewound(this.now, [trace.plan], new Set());
      return new Sandbox(this.shelf, { ...this.past, catalog }).run(
        { ...trace.plan, catalogChanges },
        this.shelf.signal,
      );
    };
    const outcome = this.recordedRuns.get(trace) ?? run().catch((error) => toOrreryError(error).message);
    this.recordedRuns.set(trace, outcome);
    return outcome;
  }

  private compare(earlier: Content, later: Content): Promise<Difference | undefined> {
    return compareRows([earlier, later], this.shelf);
  }
}
