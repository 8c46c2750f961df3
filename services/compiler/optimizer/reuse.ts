// Keeps the result of a costly part that several jobs compute. The first job leaves a mark, the second the rows.
import { createHash } from "node:crypto";
import { present } from "#lib/errors/assert.ts";
import { kernelVersion } from "#lib/kernel/kernel.ts";
import { jobPlanVersion } from "#lib/plan/job-plan.ts";
import type { JobOutput } from "#lib/plan/output.ts";
import { reuseFolder } from "#lib/plan/reuse.ts";
import { types } from "#lib/types/data-type.ts";
import type { Entry } from "#lib/volume/volume.ts";
import { aliasOf } from "../emit/expr-sql.ts";
import { selectSql } from "../emit/plan-sql.ts";
import { measureFiles } from "../files/measure.ts";
import { type ColumnSet, neededOfInputs } from "../plan/columns.ts";
import { type Column, trueLiteral } from "../plan/expr.ts";
import { bytesUnder } from "../plan/part-names.ts";
import type { Plan, Scan } from "../plan/plan.ts";
import { mapProgram, neededBySink, neededOfShared, type Program, type Sink, useShared } from "../plan/program.ts";
import { inputsOf, mapInputs, somePlan, visitPlan } from "../plan/traverse.ts";
import { repeatsItsRows } from "../stages/fragment.ts";
import { Estimator } from "./estimate.ts";
import type { Pass, PassContext } from "./pass.ts";

/** Of input. Less is computed about as fast as it is looked for. */
const leastBytes = 2 ** 24;
/** A join is kept only if it is likely to give this share of its input at most. */
const joinedShare = 0.25;
const mostParts = 8;
/** A result is made anew for the last part of its life, so that none expires between a job's compiling and reading. */
const usedShare = 0.75;

const format = { kind: "parquet", internal: true } as const;

function isTied(node: Plan): boolean {
  if (node.kind !== "scan") return node.kind === "shared" || node.kind === "working" || node.kind === "recursive";
  const { format, position } = node.source;
  // A job must still be told of the rows that it skips.
  return (
    position !== undefined ||
    ["file-list", "postgres"].includes(format.kind) ||
    ("silent" in format && format.silent === true)
  );
}

/** The kernel's code and the versions of its files decide the rows. Aliases are numbered anew, outside quotes. */
function identify(part: Plan, needed: ColumnSet): { digest: string; columns: Column[] } {
  const inputs = new Map<Plan, string>();
  visitPlan(part, (node) => node.kind === "scan" && inputs.set(node, `in${inputs.size}`));
  const numbers = new Map<string, number>();
  const numberOf = (alias: string): number =>
    numbers.get(alias) ?? present(numbers.set(alias, numbers.size).get(alias));
  const scans = [...inputs.keys()].map((node) => {
    const { source, reads } = node as Scan;
    return { source, reads: reads.map(({ column, field }) => [numberOf(aliasOf(column)), field, column.type]) };
  });
  const sql = selectSql(part, { selected: ["*"], inputs }).replace(/'[^']*'|"[^"]*"|\b[cv]\d+\b/g, (token) =>
    /^['"]/.test(token) ? token : `#${numberOf(token)}`,
  );
  const numbered = [...needed.values()].map((column) => ({ column, number: numberOf(aliasOf(column)) }));
  numbered.sort((a, b) => a.number - b.number);
  const written = numbered.map(({ column, number }) => [number, column.type]);
  const all = JSON.stringify([jobPlanVersion, kernelVersion(), scans, sql, written]);
  return { digest: createHash("sha256").update(all).digest("hex"), columns: numbered.map(({ column }) => column) };
}

type Decision = { readonly scan: Scan } | { readonly columns: Column[]; readonly path: string };

class Reuser {
  readonly decisions = new Map<Plan, Decision>();
  readonly marks: string[] = [];
  private readonly seen = new Set<string>();
  private readonly estimator = new Estimator();

  constructor(private readonly context: PassContext) {}

  /** From the top, so that the largest part that is shared is the one that is kept. */
  async search(plan: Plan, needed: ColumnSet, parent?: Plan): Promise<void> {
    const decision = this.isWorthKeeping(plan, needed, parent) && (await this.decide(plan, needed));
    if (decision) this.decisions.set(plan, decision);
    if (decision || plan.kind === "recursive") return;
    const needs = neededOfInputs(plan, needed);
    for (const [at, input] of inputsOf(plan).entries()) await this.search(input, present(needs[at]), plan);
  }

  private isWorthKeeping(plan: Plan, needed: ColumnSet, parent: Plan | undefined): boolean {
    const isJoin = plan.kind === "join" && parent?.kind !== "join";
    if ((!isJoin && plan.kind !== "aggregate") || needed.size === 0 || this.seen.size >= mostParts) return false;
    if (bytesUnder(plan) < leastBytes || !repeatsItsRows(plan) || somePlan(plan, isTied)) return false;
    return !isJoin || this.estimator.bytes(plan, needed) <= joinedShare * bytesUnder(plan);
  }

  private async decide(plan: Plan, needed: ColumnSet): Promise<Decision | undefined> {
    const { workspace, signal, reuse } = this.context;
    const { digest, columns } = identify(plan, needed);
    const [path, mark] = [`${reuseFolder}/${digest}.parquet`, `${reuseFolder}/${digest}.seen`];
    const [kept, marked] = await Promise.all([path, mark].map((each) => workspace.volume.stat(each)));
    if (this.isFresh(kept)) {
      const [fields, files] = [
        fieldsOf(columns),
        [{ path, size: kept.size, version: kept.version, virtualValues: [] }],
      ];
      const statistics = await measureFiles(workspace, format, fields, files, signal);
      const reads = columns.map((column, field) => ({ column, field }));
      const source = { format, fields, virtualFields: [], files };
      return { scan: { kind: "scan", name: "a reused result", source, reads, statistics } };
    }
    if (!reuse?.mayWrite || this.seen.has(digest)) return undefined;
    this.seen.add(digest);
    if (kept ?? marked) return { columns, path };
    this.marks.push(mark);
    return undefined;
  }

  private isFresh(entry: Entry | undefined): entry is Entry & { kind: "file" } {
    const { now, lifetimeMs } = present(this.context.reuse);
    return entry?.kind === "file" && now - (entry.modified ?? 0) < usedShare * lifetimeMs;
  }
}

function fieldsOf(columns: readonly Column[]): JobOutput["fields"] {
  return columns.map(({ type }, at) => ({ name: `c${at}`, type, nullable: true }));
}

export const reuseResults: Pass = {
  name: "reuse",
  async run(program, context): Promise<Program> {
    const { reuse, ids } = context;
    if (!reuse) return program;
    const [reuser, needs] = [new Reuser(context), neededOfShared(program)];
    for (const { id, plan } of program.shared) await reuser.search(plan, present(needs.get(id)));
    for (const sink of program.sinks) await reuser.search(sink.plan, neededBySink(sink));

    const added: Sink[] = [];
    const write = (path: string, plan: Plan, columns: readonly Column[]): void => {
      added.push({ plan, columns, order: [] });
      reuse.addOutput({
        format,
        fields: fieldsOf(columns),
        target: { kind: "file", path, lifetimeMs: reuse.lifetimeMs },
      });
    };
    const { shared, sinks } = mapProgram(program, (whole, define) => {
      const rewrite = (plan: Plan): Plan => {
        const decision = reuser.decisions.get(plan);
        if (!decision) return mapInputs(plan, rewrite);
        if ("scan" in decision) return decision.scan;
        const id = ids.rowset();
        define({ id, name: "a result for reuse", plan });
        write(decision.path, useShared(id, decision.columns), decision.columns);
        return useShared(id, decision.columns);
      };
      return rewrite(whole);
    });
    for (const mark of reuser.marks) {
      const columns = [ids.column("seen", types.boolean)];
      write(mark, { kind: "values", columns, rows: [[trueLiteral]] }, columns);
    }
    return { shared, sinks: [...sinks, ...added] };
  },
};
