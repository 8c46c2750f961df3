// Gives the calls of nextval and its like their values. No counter runs anywhere: the rows are numbered, and the job's
// commit moves the counter past them, unless another job has moved it first.

import { present } from "#lib/errors/assert.ts";
import { notSupported } from "#lib/errors/codes/compile.ts";
import { types } from "#lib/types/data-type.ts";
import { isParameter, letBody } from "../../functions/core/lambda.ts";
import { convertLiteral } from "../../functions/core/literals.ts";
import { isCorrelated, outputOf } from "../../plan/columns.ts";
import {
  type Call,
  type Column,
  type Expr,
  isLiteral,
  isVolatile,
  mapArgs,
  someExpr,
  trueLiteral,
} from "../../plan/expr.ts";
import {
  and,
  andOperation,
  caseOperation,
  caseWhen,
  coalesce,
  coalesceOperation,
  exactSum,
  isNull,
  not,
  or,
  orOperation,
  rowNumber,
} from "../../plan/operations.ts";
import { aggregate, type Compute, compute, filter, type Limit, type Plan, type SortKey } from "../../plan/plan.ts";
import { type SharedRowset, useShared } from "../../plan/program.ts";
import { exprsOf, hasSubquery, mapExprs, mapInputs } from "../../plan/traverse.ts";
import type { Binding } from "../context.ts";
import type { Write } from "../job.ts";
import { bigint, Ledger, sum, withinBounds } from "./counter-ledger.ts";
import { type CounterCall, counterCallOf } from "./counters.ts";

/** A call, and the conditions under which a row reaches it. */
interface Site extends CounterCall {
  readonly call: Call;
  readonly guards: readonly Expr[];
}

const moves = (expr: Expr): boolean => someExpr(expr, (part) => !!counterCallOf(part) && isVolatile(part));
const holds = (condition: Expr): Expr => coalesce(condition, not(trueLiteral));

function refuse({ use }: CounterCall, where: string): never {
  throw notSupported(`${use} ${where}`).hinting("compute it in the select list of a subquery of its own");
}

function guardsOf({ operation, args }: Call, at: number): Expr[] {
  const before = args.slice(0, at);
  if (operation === coalesceOperation) return before.map(isNull);
  if (operation === andOperation) return before.map((arg) => not(holds(not(arg))));
  if (operation === orOperation) return before.map((arg) => not(holds(arg)));
  if (operation !== caseOperation) return [];
  return before.flatMap((arg, index) => (index % 2 === 1 ? [] : index === at - 1 ? holds(arg) : not(holds(arg))));
}

/** In the order in which they are evaluated. */
function sitesIn(expr: Expr, guards: readonly Expr[] = []): Site[] {
  if (expr.kind !== "call" || !someExpr(expr, (part) => !!counterCallOf(part))) return [];
  const inner = expr.args.flatMap((arg, at) => {
    const sites = sitesIn(arg, moves(arg) ? [...guards, ...guardsOf(expr, at)] : guards);
    const isPerItem = at === expr.args.length - 1 && / p\d+$/.test(expr.operation.name) && !letBody(expr);
    return isPerItem && moves(arg) ? refuse(present(sites[0]), "for each item of an array") : sites;
  });
  const own = counterCallOf(expr);
  return own ? [...inner, { ...own, call: expr, guards }] : inner;
}

function replaced(expr: Expr, values: ReadonlyMap<Expr, Expr>): Expr {
  const result = values.get(expr) ?? mapArgs(expr, (arg) => replaced(arg, values));
  // A long VALUES is fast only while it holds plain literals.
  const [only] = result !== expr && result.kind === "call" && result.operation.name === "cast" ? result.args : [];
  return (only && convertLiteral(only, result.type, "sql")) ?? result;
}

function groups<T>(items: readonly T[], keyOf: (item: T) => unknown): T[][] {
  return [...new Set(items.map(keyOf))].map((key) => items.filter((item) => keyOf(item) === key));
}

function knownRows(plan: Plan): bigint | undefined {
  if (plan.kind === "compute" || plan.kind === "window") return knownRows(plan.input);
  if (plan.kind === "values") return BigInt(plan.rows.length);
  if (plan.kind === "series") return plan.count;
  return plan.kind === "aggregate" && plan.keys.length === 0 ? 1n : undefined;
}

class Drawing {
  readonly ledger: Ledger;
  /** Those that the job uses. Each comes after its own. */
  readonly shared: SharedRowset[] = [];
  private readonly unvisited: Map<number, SharedRowset>;
  private readonly done = new Map<Plan, Plan>();

  constructor(private readonly binding: Binding) {
    this.ledger = new Ledger(binding);
    this.unvisited = new Map(binding.shared.map((rowset) => [rowset.id, rowset]));
  }

  /** `order` is that in which the rows will be seen. `repeats` says why the plan may run more than once. */
  plan(node: Plan, order: readonly SortKey[], repeats?: string): Plan {
    const result = this.done.get(node) ?? this.node(node, order, repeats);
    this.done.set(node, result);
    return result;
  }

  private node(given: Plan, order: readonly SortKey[], repeats: string | undefined): Plan {
    if (given.kind === "shared")
      this.define(
        given.id,
        order.flatMap((key) => {
          const read = given.reads.find(({ column }) => column.id === key.column.id);
          return read ? { ...key, column: read.source } : [];
        }),
      );
    const late = given.kind === "limit" && this.afterLimit(given);
    if (late) return this.plan(late, order, repeats);
    const reason = (part: Plan): string | undefined =>
      repeats ?? (isCorrelated(part) ? "in a subquery that uses an outer row" : undefined);
    const inExpr = (expr: Expr): Expr =>
      expr.kind === "subquery"
        ? { ...expr, plan: this.plan(expr.plan, [], reason(expr.plan)), value: inExpr(expr.value) }
        : mapArgs(expr, inExpr);
    const inner = mapInputs(given, (input, at) =>
      this.plan(
        input,
        given.kind === "limit" ? given.order : order,
        given.kind === "recursive" && at > 0 ? "in a recursive query" : reason(input),
      ),
    );
    const node = exprsOf(inner).some(hasSubquery) ? mapExprs(inner, inExpr) : inner;
    const sites = exprsOf(node).flatMap((expr) => sitesIn(expr));
    const moving = sites.find(({ call }) => call.operation.volatile);
    if (sites.length === 0) return node;
    if (!moving) return mapExprs(node, this.inOneRow(exprsOf(node)));
    if (repeats) refuse(moving, repeats);
    if (node.kind === "values") return { ...node, rows: node.rows.map((row) => row.map(this.inOneRow(row))) };
    if (node.kind === "filter") {
      const column = this.binding.ids.column("condition", types.boolean);
      return filter(
        this.withValues(
          { kind: "compute", input: node.input, items: [{ column, expr: node.predicate }] },
          sites,
          moving.order ?? order,
        ),
        [column],
      );
    }
    if (node.kind !== "compute") refuse(moving, "in the condition of a join");
    return this.withValues(node, sites, moving.order ?? order);
  }

  private withValues(node: Compute, sites: readonly Site[], order: readonly SortKey[]): Plan {
    const setting = sites.find(({ use }) => use === "setval");
    if (knownRows(node.input) !== 1n && setting) refuse(setting, "for each of a query's rows");
    if (setting && !setting.call.args.every(({ kind }) => kind === "literal")) return this.setAsItRuns(node, setting);
    const isKnown = sites.every(
      ({ guards, sequence }) => guards.length === 0 && (!sequence || this.ledger.isKnown(sequence)),
    );
    if (knownRows(node.input) === 1n && (isKnown || setting)) return mapExprs(node, this.inOneRow(exprsOf(node)));
    return this.byRow(node, sites, order, isKnown ? knownRows(node.input) : undefined);
  }

  private define(id: number, order: readonly SortKey[]): void {
    const rowset = this.unvisited.get(id);
    this.unvisited.delete(id);
    if (rowset) this.shared.push({ ...rowset, plan: this.plan(rowset.plan, order) });
  }

  /** As in PostgreSQL, rows past a LIMIT take no values, and those that OFFSET skips do. */
  private afterLimit({ input, order, count, offset, ties }: Limit): Plan | undefined {
    if (input.kind !== "compute" || input.input.kind === "limit" || count === undefined || ties) return undefined;
    const late = input.items.filter(({ expr }) => moves(expr));
    if (late.length === 0 || late.some(({ column }) => order.some((key) => key.column.id === column.id)))
      return undefined;
    const early = compute(
      input.input,
      input.items.filter((item) => !late.includes(item)),
    );
    const kept = compute({ kind: "limit", input: early, order, count: count + offset, offset: 0n }, late);
    return offset > 0n ? { kind: "limit", input: kept, order, count, offset } : kept;
  }

  /** Puts constants for the calls of a row that is computed just once. */
  private inOneRow(exprs: readonly Expr[]): (expr: Expr) => Expr {
    const { ledger } = this;
    const values = new Map<Expr, Expr>();
    for (const site of exprs.flatMap((expr) => sitesIn(expr))) {
      const { use, sequence, call, guards } = site;
      if (values.has(call)) continue;
      if (!sequence || use === "currval") values.set(call, ledger.current(sequence));
      else if (guards.length > 0) refuse(site, "under a condition here");
      else if (use === "nextval") values.set(call, ledger.take(sequence, 1n));
      else {
        const [last, isCalled] = call.args.map((arg) =>
          arg.kind === "literal" ? arg.value : refuse(site, "of a computed value here"),
        );
        values.set(
          call,
          last && isCalled ? ledger.set(sequence, { last, isCalled: isCalled === "true" }) : bigint(null),
        );
      }
    }
    return (expr) => replaced(expr, values);
  }

  /** Computes the plan once, for its readers and for what is reported of it. */
  private share(plan: Plan): { rows: Plan; read(...columns: Column[]): { plan: Plan; columns: Column[] } } {
    const { ids } = this.binding;
    const id = ids.rowset();
    this.shared.push({ id, name: "drawing", plan });
    const read = (...columns: Column[]): { plan: Plan; columns: Column[] } => {
      const use = useShared(id, columns, (column) => ids.like(column));
      return { plan: use, columns: use.reads.map(({ column }) => column) };
    };
    return { rows: useShared(id, [...outputOf(plan).values()]), read };
  }

  private setAsItRuns(node: Compute, site: Site): Plan {
    const { ids } = this.binding;
    if (site.guards.length > 0) refuse(site, "under a condition");
    const [sequence, [given, flag]] = [present(site.sequence), site.call.args.map(this.inOneRow(site.call.args))];
    const [value, isCalled] = [ids.column("value", types.int64), ids.column("is_called", types.boolean)];
    const { rows, read } = this.share(
      compute(node.input, [
        { column: value, expr: withinBounds(present(given), sequence) },
        { column: isCalled, expr: present(flag) },
      ]),
    );
    this.ledger.setAsItRuns(sequence, () => {
      const { plan, columns } = read(value, isCalled);
      return { plan, value: present(columns[0]), isCalled: present(columns[1]) };
    });
    const rest = mapExprs({ ...node, input: rows }, (expr) => replaced(expr, new Map([[site.call, value]])));
    return mapExprs(rest, this.inOneRow(exprsOf(rest)));
  }

  /** The rows of VALUES and of a series keep their order. */
  private numbered(input: Plan, column: Column, order: readonly SortKey[]): Plan {
    if (order.length === 0 && input.kind === "values")
      return {
        ...input,
        columns: [...input.columns, column],
        rows: input.rows.map((row, at) => [...row, bigint(at + 1)]),
      };
    if (order.length === 0 && input.kind === "series")
      return compute(input, [{ column, expr: sum([input.column, bigint(1)]) }]);
    if (order.length === 0 && input.kind === "compute")
      return { ...input, input: this.numbered(input.input, column, order) };
    return { kind: "window", input, partitionBy: [], order, reductions: [{ column, reducer: rowNumber, args: [] }] };
  }

  private byRow(node: Compute, sites: readonly Site[], wanted: readonly SortKey[], rowCount: bigint | undefined): Plan {
    const { ids } = this.binding;
    const late = node.items.filter(({ expr }) => sitesIn(expr).length > 0);
    const early = compute(
      node.input,
      node.items.filter((item) => !late.includes(item)),
    );
    const order = wanted.filter(({ column }) => outputOf(early).has(column.id));
    const draws = groups(
      sites.filter(({ use }) => use === "nextval"),
      ({ call }) => call,
    ).map((same) => {
      const site = present(same[0]);
      const reached = or(same.map(({ guards }) => and(guards)));
      if (isVolatile(reached) || someExpr(reached, (part) => isParameter(part) || !!counterCallOf(part)))
        refuse(site, "under a condition that may change from call to call");
      const isSure = isLiteral(reached, true) || same.some(({ guards }) => guards.length === 0);
      return {
        ...site,
        sequence: present(site.sequence),
        takes: isSure ? bigint(1) : caseWhen([[reached, bigint(1)]], bigint(0)),
      };
    });
    const number = ids.column("row_number", types.int64);
    let plan = this.numbered(early, number, order);
    // For each counter: how many values a row takes, and how many the rows up to it take.
    const tallies = groups(draws, ({ call }) => call.operation.name).map((own) => {
      const [taken, upTo] = [ids.column("taken", types.int64), ids.column("taken so far", types.int64)];
      plan = compute(plan, [{ column: taken, expr: sum(own.map(({ takes }) => takes)) }]);
      const frame = { unit: "rows", start: { kind: "unbounded preceding" }, end: { kind: "current row" } } as const;
      const byNumber = [{ column: number, descending: false, nullsFirst: false }];
      plan = own.every(({ takes }) => takes.kind === "literal")
        ? compute(plan, [{ column: upTo, expr: sum(own.map(() => number)) }])
        : {
            kind: "window",
            input: plan,
            partitionBy: [],
            order: byNumber,
            reductions: [{ column: upTo, reducer: exactSum, args: [taken], frame }],
          };
      return { own, taken, upTo };
    });
    const repeats = new Map<Expr, Expr>();
    const once = rowCount === undefined ? this.share(plan) : undefined;
    const values = new Map<Expr, Expr>();
    for (const site of sites.filter(({ use }) => use !== "nextval")) {
      const isOwn = (other: Site): boolean => !site.sequence || other.sequence?.column === site.sequence.column;
      const before = sites.slice(0, sites.indexOf(site)).findLast((other) => other.use === "nextval" && isOwn(other));
      if (before?.guards.length === 0) repeats.set(site.call, before.call);
      else if (draws.some(isOwn))
        refuse(site, "before nextval, or after one under a condition, for each of a query's rows");
      else values.set(site.call, this.ledger.current(site.sequence));
    }
    for (const { own, taken, upTo } of tallies) {
      const { sequence } = present(own[0]);
      for (const [at, { call }] of own.entries()) {
        const later = own.slice(at + 1).map(({ takes }) => this.binding.library.operator("-", [takes]));
        values.set(call, this.ledger.valueAt(sequence, later.length > 0 ? sum([upTo, ...later]) : upTo));
      }
      if (once) this.ledger.takeAsItRuns(sequence, () => this.total(once.read(taken)));
      else this.ledger.take(sequence, present(rowCount) * BigInt(own.length));
    }
    for (const [call, earlier] of repeats) values.set(call, present(values.get(earlier)));
    return compute(
      once?.rows ?? plan,
      late.map(({ column, expr }) => ({ column, expr: replaced(expr, values) })),
    );
  }

  private total({ plan, columns }: { plan: Plan; columns: Column[] }): Expr {
    const column = this.binding.ids.column("taken", types.int64);
    const all = aggregate(plan, [], [{ column, reducer: exactSum, args: columns }]);
    return coalesce({ kind: "subquery", mode: "scalar", plan: all, value: column, type: column.type }, bigint(0));
  }
}

export function withDraws(writes: readonly Write[], binding: Binding): { writes: Write[]; shared: SharedRowset[] } {
  const drawing = new Drawing(binding);
  const drawn = writes.map(({ sink, output }) => ({
    sink: { ...sink, plan: drawing.plan(sink.plan, sink.order) },
    output,
  }));
  return { writes: [...drawn, ...drawing.ledger.close()], shared: drawing.shared };
}
