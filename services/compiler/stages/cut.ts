// Cuts a distributed program at its exchanges into stages, and generates each one's code.

import { present } from "#lib/errors/assert.ts";
import { type CodeColumn, partitionAlias, type Stage, type StageInput, type Step } from "#lib/plan/job-plan.ts";
import { vertexSql } from "#lib/plan/scan.ts";
import { types } from "#lib/types/data-type.ts";
import { kernelType } from "#lib/types/forms.ts";
import type { UserFunction } from "#lib/user-code/plan.ts";
import { aliasOf, exprSql } from "../emit/expr-sql.ts";
import { placeholderAlias, selectSql } from "../emit/plan-sql.ts";
import { isMovable } from "../optimizer/predicates.ts";
import { type ColumnSet, columnSet, isOver, neededOfInputs } from "../plan/columns.ts";
import { describeOrder, describeRouting, labelOf } from "../plan/describe.ts";
import type { Column } from "../plan/expr.ts";
import { trueLiteral } from "../plan/expr.ts";
import { bytesUnder, partName } from "../plan/part-names.ts";
import {
  type Exchange,
  type Join,
  type Plan,
  type Routing,
  type Shared,
  type SortKey,
  uniqueColumns,
} from "../plan/plan.ts";
import { neededBySink, neededOfShared } from "../plan/program.ts";
import { mapInputs } from "../plan/traverse.ts";
import type { UserOperator } from "../plan/user-operator.ts";
import { freedomOf } from "./adaptive.ts";
import { choiceIn } from "./chosen-files.ts";
import type { DistributedProgram } from "./distribute.ts";
import { type Fragment, fragmentLines, isRepeatable, multipliesRows, nodesOf, stageName } from "./fragment.ts";
import { endingStage, stepAfterParts } from "./stream-ending.ts";
import { functionsOf, operatorStep } from "./user-code.ts";

/** A stage under construction. */
interface Draft {
  readonly vertices: number;
  readonly inputs: StageInput[];
  readonly steps: Step[];
  readonly fragments: Fragment[];
  rows: number;
  bytes: number;
}

interface Work {
  readonly title: string;
  readonly plan: Plan;
  /** What it writes, and what it sorts or partitions by. */
  readonly needed: ColumnSet;
  readonly written: readonly Column[];
  readonly into: Step["into"];
  readonly order?: readonly SortKey[];
  readonly partitionSql?: string | undefined;
}

export function cutIntoStages(program: DistributedProgram, showsValues: boolean): Stage[] {
  return new StageCutter(program, showsValues).cut();
}

function draftOf(vertices: number): Draft {
  return { vertices, inputs: [], steps: [], fragments: [], rows: 0, bytes: 0 };
}

function codeColumn(column: Column): CodeColumn {
  return { alias: aliasOf(column), type: column.type };
}

function partitionSql(routing: Routing, width: number): string | undefined {
  if (routing.kind === "stored") return vertexSql(exprSql(routing.partition), routing.dealt, width);
  if (routing.kind !== "hash") return routing.kind === "range" ? exprSql(routing.partition) : undefined;
  // The kernel hashes equal numbers of different types differently, hence the casts. Hashing twice keeps a partition's
  // keys from sharing the low bits by which the kernel's own hash tables place them.
  const keys = routing.keys.map((key) => `CAST(${exprSql(key)} AS ${kernelType(key.type)})`);
  return keys.length > 0 ? `CAST(hash(hash(${keys.join(", ")})) % ${width} AS INTEGER)` : "0";
}

/** What to blame for a skew. */
function keysOf(routing: Routing, written: ColumnSet): { name: string; sql?: string }[] {
  const sorted = routing.kind === "range" ? routing.order.map(({ column }) => column) : [];
  return ("keys" in routing ? routing.keys : sorted).map((key) => ({
    name: labelOf(key),
    ...(isOver(key, written) && isMovable(key) && { sql: exprSql(key) }),
  }));
}

class StageCutter {
  private readonly stages: Stage[] = [];
  /** Where each shared rowset is kept: in a stage's output, or in a table of the job's only vertex. */
  private readonly kept = new Map<
    number,
    { readonly name: string } & ({ readonly stage: number } | { readonly table: string })
  >();

  constructor(
    private readonly program: DistributedProgram,
    /** Whether a vertex may report the value of a skewed key. */
    private readonly showsValues: boolean,
  ) {}

  cut(): Stage[] {
    const { shared, sinks, width } = this.program;
    const only = width === 1 ? draftOf(1) : undefined;
    const needs = neededOfShared(this.program);
    for (const { id, name, plan, vertices } of shared) {
      const needed = present(needs.get(id));
      const work = { title: `keep ${name}`, plan, needed, written: [...needed.values()] };
      const table = `t${id}`;
      if (only) this.addStep(only, { ...work, into: { kind: "table", name: table } });
      this.kept.set(
        id,
        only
          ? { name, table }
          : { name, stage: this.addStage(vertices, { ...work, into: { kind: "shuffle", partitions: 1 } }) },
      );
    }
    sinks.forEach((sink, output) => {
      const { plan, order, columns, vertices } = sink;
      const { partitioning } = sink.output.clustering ?? {};
      const layout = partitioning ? ` in ${partitioning.partitions} ${partitioning.kind} partitions` : "";
      const title = `output ${output}${layout}${order.length > 0 ? ` sorted by ${describeOrder(order)}` : ""}`;
      const work: Work = {
        title,
        plan,
        needed: neededBySink(sink),
        written: columns,
        order,
        into: { kind: "output", output },
      };
      const draft = only ?? draftOf(vertices);
      const isStream = sink.output.format.kind === "structured";
      this.addStep(draft, work);
      if (isStream) draft.steps.push(stepAfterParts(output, vertices));
      if (only) return;
      const stage = this.finish(draft);
      if (!isStream || vertices === 1) return;
      // A part that is written again has other bytes, which the ending must describe.
      this.stages[stage] = { ...present(this.stages[stage]), repeatable: false };
      this.stages.push(endingStage(this.stages.length, stage, output));
    });
    if (only?.steps.length) this.finish(only);
    return this.stages;
  }

  private addStage(vertices: number, work: Work): number {
    const draft = draftOf(vertices);
    this.addStep(draft, work);
    const name = partName(work.plan);
    return this.finish(draft, name === undefined ? undefined : { name, bytes: bytesUnder(work.plan) });
  }

  private finish({ vertices, inputs, steps, fragments, rows, bytes }: Draft, counts?: Stage["counts"]): number {
    const called = fragments.flatMap(({ plan }) => nodesOf(plan).flatMap(({ node }) => functionsOf(node)));
    const functions = [...new Map<string, UserFunction>(called.map((each) => [each.kernelName, each])).values()];
    const callsOperator = ({ into }: Step): boolean =>
      into.kind === "operator" ||
      (into.kind === "output" && this.program.sinks[into.output]?.output.format.kind === "user");
    const stage: Stage = {
      ...((functions.length > 0 || steps.some(callsOperator)) && { code: { functions } }),
      name: `${this.stages.length}-${stageName(fragments)}`,
      vertices,
      repeatable: fragments.every(isRepeatable),
      inputs,
      steps,
      joins: fragments.some(multipliesRows) || undefined,
      freedom: freedomOf(fragments, inputs, steps, this.program),
      estimate: { rows: Math.round(rows), bytes: Math.round(bytes) },
      ...(counts && { counts }),
      operators: fragments.flatMap((fragment) => fragmentLines(fragment, this.program.estimator)),
    };
    return this.stages.push(stage) - 1;
  }

  private addStep(draft: Draft, { title, plan, needed, into, written, order, partitionSql }: Work): void {
    const names = new Map<Plan, string>();
    const sources = new Map<Plan, string>();
    let unread: string[] = [];
    const read = (leaf: Plan, input: (name: string) => StageInput): void => {
      const name = `in${draft.inputs.length}`;
      draft.inputs.push(input(name));
      names.set(leaf, name);
      unread.push(name);
    };
    const readShared = (use: Shared, route: "pointwise" | "all"): void => {
      const kept = present(this.kept.get(use.id));
      sources.set(use, "table" in kept ? kept.name : `${kept.name} from stage ${kept.stage}`);
      const columns = uniqueColumns(use.reads.map(({ source }) => source)).map(codeColumn);
      if ("table" in kept) names.set(use, kept.table);
      else read(use, (name) => ({ kind: "stage", name, stage: kept.stage, route, columns }));
    };
    /** The user's operator is a step of its own, which leaves a table. */
    const operate = (node: UserOperator, wanted: ColumnSet): Plan => {
      const others = unread;
      unread = [];
      const operated = { ...node, input: connect(node.input, wanted) };
      const { operator, selected } = operatorStep(node);
      // A WHERE ends the query, so that the vertex can add an ORDER BY.
      const rows = { kind: "filter", input: operated.input, predicate: trueLiteral } as const;
      const into = { kind: "operator", name: `op${draft.steps.length}`, operator } as const;
      draft.steps.push({
        sql: selectSql(rows, { selected, inputs: names }),
        reads: unread,
        columns: [],
        into,
      });
      names.set(operated, into.name);
      unread = others;
      return operated;
    };
    /** The kernel overestimates a sliced grouping many times, and would plan the join badly. A table it counts. */
    const connectSide = (side: Plan, wanted: ColumnSet): Plan => {
      if (!isSliced(side)) return connect(side, wanted);
      const others = unread;
      unread = [];
      const [rows, name] = [connect(side, wanted), `side${draft.steps.length}`];
      const sql = selectSql(rows, { selected: [...wanted.values()].map(aliasOf), inputs: names });
      draft.steps.push({ sql, reads: unread, columns: [], into: { kind: "table", name } });
      names.set(rows, name);
      unread = others;
      return rows;
    };
    const connectJoin = (node: Join, needs: readonly ColumnSet[]): Plan => {
      const left = connectSide(node.left, present(needs[0]));
      const before = unread.length;
      const joined = { ...node, left, right: connectSide(node.right, present(needs[1])) };
      const choice = choiceIn(joined);
      const input = choice && draft.inputs.find(({ name }) => name === names.get(choice.scan));
      if (choice && input?.kind === "files") {
        const sql = selectSql(joined.right, { selected: [exprSql(choice.value)], inputs: names });
        input.chosenBy = { sql, reads: unread.slice(before), virtualField: choice.virtualField };
      }
      return joined;
    };
    const connect = (node: Plan, wanted: ColumnSet): Plan => {
      const needs = neededOfInputs(node, wanted);
      if (node.kind === "user") return operate(node, present(needs[0]));
      if (node.kind === "scan") {
        const columns = node.reads.map(({ column, field }) => ({ alias: aliasOf(column), field }));
        read(node, (name) => ({ kind: "files", name, scan: { ...node.source, columns } }));
      } else if (node.kind === "join") return connectJoin(node, needs);
      else if (node.kind === "shared") readShared(node, draft.vertices > 1 ? "pointwise" : "all");
      else if (node.kind !== "exchange")
        return mapInputs(node, (input, index) => connect(input, present(needs[index])));
      else if (node.input.kind === "shared" && !partitions(node)) {
        // Already written whole, so there is nothing for a stage in between to do.
        readShared(node.input, "all");
        return node.input;
      } else {
        const stage = this.addProducer(node, wanted);
        sources.set(node, `stage ${stage}`);
        read(node, (name) => ({
          kind: "stage",
          name,
          stage,
          route: partitions(node) ? "partition" : "all",
          columns: [...wanted.values()].map(codeColumn),
        }));
      }
      return node;
    };
    const connected = connect(plan, needed);

    // An output may have one column twice.
    const isOutput = into.kind === "output";
    const columns = written.map((column, index) =>
      isOutput ? { alias: `o${index}`, type: column.type } : codeColumn(column),
    );
    const selected = written.map((column, index) => (isOutput ? `${aliasOf(column)} AS o${index}` : aliasOf(column)));
    if (columns.length === 0) {
      columns.push({ alias: placeholderAlias, type: types.boolean });
      selected.push(`true AS ${placeholderAlias}`);
    }
    if (partitionSql) selected.push(`${partitionSql} AS ${partitionAlias}`);
    const sql = selectSql(connected, { selected, order, inputs: names });
    draft.steps.push({ sql, reads: unread, columns, into });
    draft.fragments.push({ title, plan: connected, sources, names });
    if (into.kind === "table") return;
    draft.rows += this.program.estimator.rows(plan);
    draft.bytes += this.program.estimator.bytes(plan, columnSet(written));
  }

  private addProducer(node: Exchange, needed: ColumnSet): number {
    const { input, routing, producers } = node;
    const { width } = this.program;
    const keys = keysOf(routing, needed).map((key) => (this.showsValues ? key : { name: key.name }));
    return this.addStage(producers, {
      title: `send ${describeRouting(routing)}`,
      plan: input,
      needed: present(neededOfInputs(node, needed)[0]),
      written: [...needed.values()],
      into: { kind: "shuffle", partitions: partitions(node) ? width : 1, ...(keys.length > 0 && { keys }) },
      partitionSql: partitionSql(routing, width),
    });
  }
}

function partitions({ routing }: Exchange): boolean {
  return routing.kind !== "gather" && routing.kind !== "broadcast";
}

function isSliced(plan: Plan): boolean {
  if (plan.kind === "filter" || plan.kind === "compute") return isSliced(plan.input);
  return plan.kind === "aggregate" && plan.slices !== undefined;
}
