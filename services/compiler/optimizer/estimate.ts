import { present } from "#lib/errors/assert.ts";
import type { RowCounts } from "#lib/plan/row-counts.ts";
import type { ColumnStatistics } from "#lib/plan/statistics.ts";
import { isInteger } from "#lib/types/data-type.ts";
import { typicalWidth } from "#lib/types/forms.ts";
import { type ColumnSet, columnsIn, outputOf } from "../plan/columns.ts";
import type { Column, Expr } from "../plan/expr.ts";
import { conjuncts } from "../plan/operations.ts";
import { bytesUnder, partName } from "../plan/part-names.ts";
import type { Aggregate, Join, Plan, Scan, SetOperation, Window } from "../plan/plan.ts";
import type { SharedRowset } from "../plan/program.ts";
import { partsOf } from "../plan/recursion.ts";
import { inputsOf } from "../plan/traverse.ts";
import { joinKeys } from "./predicates.ts";
import { type ColumnEstimate, type Estimate, filtered } from "./selectivity.ts";

/** Guesses how many rows each node gives, assuming independent columns and that a join follows a foreign key. */
export class Estimator {
  private readonly known = new WeakMap<Plan, Estimate>();
  private readonly shared = new Map<number, Estimate>();

  constructor(private readonly learned?: RowCounts) {}

  /** Must hear of a rowset before any use of it. */
  define({ id, plan }: SharedRowset): void {
    this.shared.set(id, this.estimate(plan));
  }

  rows(plan: Plan): number {
    return this.estimate(plan).rows;
  }

  bytes(plan: Plan, columns: ColumnSet): number {
    return this.rows(plan) * [...columns.values()].reduce((width, column) => width + typicalWidth(column.type), 1);
  }

  /** The groups of an aggregate, were its computed keys to have few values, as they mostly do. */
  fewestGroups(plan: Aggregate): number {
    const input = this.estimate(plan.input);
    const known = plan.keys
      .map((key) => valuesOf(key, input))
      .filter(({ guessed, origin }) => !guessed || origin !== undefined);
    return this.counted(plan) ?? groupsOf(known, input.rows);
  }

  private estimate(plan: Plan): Estimate {
    let estimate = this.known.get(plan);
    if (!estimate) {
      const { rows: guessed, columns } = this.derive(plan);
      const rows = this.counted(plan) ?? guessed;
      estimate = { rows: Math.min(Math.max(rows, 1), Number.MAX_SAFE_INTEGER), columns };
      this.known.set(plan, estimate);
    }
    return estimate;
  }

  /** By the last run. Inputs that have grown since are taken to give more rows, but smaller ones not fewer. */
  private counted(plan: Plan): number | undefined {
    const count = this.learned?.[partName(plan) ?? ""];
    return count && Math.max(1, count.rows) * Math.max(1, bytesUnder(plan) / Math.max(1, count.bytes));
  }

  private derive(plan: Plan): Estimate {
    switch (plan.kind) {
      case "scan":
        return { ...ofScan(plan), rows: rowsRead(plan) };
      case "values":
        return { rows: plan.rows.length, columns: new Map() };
      case "series":
        return { rows: Number(plan.count), columns: new Map() };
      case "shared": {
        const definition = present(this.shared.get(plan.id), "a shared rowset's estimate");
        return {
          ...definition,
          columns: new Map(plan.reads.map(({ column, source }) => [column.id, valuesOf(source, definition)])),
        };
      }
      case "filter": {
        const input = this.estimate(plan.input);
        if (plan.input.kind !== "scan") return filtered(input, plan.predicate);
        // The statistics are of whole files, and so count the rows that this filter has already ruled out.
        const { rows, columns } = filtered(ofScan(plan.input), plan.predicate);
        return { rows: Math.min(rows, input.rows), columns };
      }
      case "compute": {
        const input = this.estimate(plan.input);
        return {
          ...input,
          columns: new Map([
            ...input.columns,
            ...plan.items.map(({ column, expr }) => [column.id, valuesOf(expr, input)] as const),
          ]),
        };
      }
      case "aggregate": {
        const input = this.estimate(plan.input);
        const columns = new Map(plan.keys.map((key) => [key.id, valuesOf(key, input)]));
        return { rows: groupsOf([...columns.values()], input.rows), columns };
      }
      case "join":
        return ofJoin(plan, this.estimate(plan.left), this.estimate(plan.right));
      case "set":
        return ofSet(
          plan,
          plan.branches.map((branch) => this.estimate(branch.plan)),
        );
      case "recursive":
        return { rows: this.rows(partsOf(plan).first.plan) * roundsPerRecursion, columns: new Map() };
      case "working":
        return { rows: rowsPerRound, columns: new Map() };
      case "limit": {
        const input = this.estimate(plan.input);
        return { ...input, rows: Math.min(input.rows - Number(plan.offset), Number(plan.count ?? input.rows)) };
      }
      case "unnest": {
        const input = this.estimate(plan.input);
        return { ...input, rows: input.rows * elementsPerList };
      }
      case "user": {
        const files = plan.role === "extract" ? scanUnder(plan).source.files : undefined;
        const bytes = files?.reduce((total, { size }) => total + size, 0);
        return { ...this.estimate(plan.input), ...(bytes !== undefined && { rows: bytes / extractedRowBytes }) };
      }
      case "window":
        return ofWindow(plan, this.estimate(plan.input));
      case "exchange":
        return this.estimate(plan.input);
    }
  }
}

const extractedRowBytes = 100;
const elementsPerList = 4;
const roundsPerRecursion = 10;
const rowsPerRound = 100;

function scanUnder(plan: Plan): Scan {
  return plan.kind === "scan" ? plan : scanUnder(present(inputsOf(plan)[0]));
}

function rowsRead({ source: { files }, statistics }: Scan): number {
  const whole = statistics?.rows ?? 1;
  if (!files.every(({ sections }) => sections)) return whole;
  return files.flatMap(({ sections = [] }) => sections).reduce((rows, { from, to }) => rows + to - from, 0);
}

/** A column with many values is taken to have gained more as the table grew. */
function analyzedDistinct(analysis: Scan["analysis"], field: number, rows: number): number | undefined {
  const distinct = analysis?.distinct[field];
  if (!analysis || !distinct) return undefined;
  return distinct > analysis.rows / 10 ? (distinct * rows) / analysis.rows : distinct;
}

function ofScan({ reads, source, statistics, analysis }: Scan): Estimate {
  const rows = Math.max(statistics?.rows ?? 1, 1);
  const estimate = (column: Column, field: number): ColumnEstimate => {
    const virtual = field - source.fields.length;
    const known: ColumnStatistics =
      virtual < 0
        ? (statistics?.columns[field] ?? {})
        : { distinct: new Set(source.files.map((file) => file.virtualValues[virtual])).size };
    const { min, max } = known;
    const steps =
      min !== undefined && max !== undefined && (isInteger(column.type) || column.type.kind === "date")
        ? max - min + 1
        : undefined;
    const distinct = (virtual < 0 ? analyzedDistinct(analysis, field, rows) : undefined) ?? known.distinct ?? steps;
    return {
      min,
      max,
      distinct: Math.max(1, Math.min(distinct ?? rows, rows)),
      guessed: distinct === undefined,
      nullShare: (known.nulls ?? 0) / rows,
      tableRows: rows,
      origin: column.id,
    };
  };
  return { rows, columns: new Map(reads.map(({ column, field }) => [column.id, estimate(column, field)])) };
}

function valuesOf(expr: Expr, { rows, columns }: Estimate): ColumnEstimate {
  const unknown = { distinct: rows, guessed: true, nullShare: 0, tableRows: rows };
  if (expr.kind === "column") return columns.get(expr.id) ?? unknown;
  const [only] = expr.kind === "call" && expr.operation.name === "widen" ? expr.args : [];
  if (only) return valuesOf(only, { rows, columns });
  const inputs = [...columnsIn(expr).keys()].map((id) => columns.get(id) ?? unknown);
  return { ...unknown, distinct: combinations(inputs.map(remaining), rows) };
}

function remaining({ distinct, remaining = distinct }: ColumnEstimate): number {
  return Math.min(distinct, remaining);
}

function combinations(counts: readonly number[], most: number): number {
  return Math.min(
    most,
    counts.reduce((product, count) => product * count, 1),
  );
}

/** Columns of one table, which is known by its size, form no more groups than it has rows. */
function groupsOf(keys: readonly ColumnEstimate[], most: number): number {
  const tableOf = ({ origin, tableRows }: ColumnEstimate): number => (origin === undefined ? Infinity : tableRows);
  const tables = [...new Set(keys.map(tableOf))];
  return combinations(
    tables.map((rows) => combinations(keys.filter((key) => tableOf(key) === rows).map(remaining), rows)),
    most,
  );
}

/** How many different keys one side of a join draws from. Columns of one table form no more than it has rows. */
function domainOf(keys: readonly ColumnEstimate[]): number {
  return combinations(
    keys.map((key) => key.distinct),
    Math.max(1, ...keys.map((key) => key.tableRows)),
  );
}

/** Records, before a join multiplies the rows, that no column has more values than there are rows. */
function capped({ rows, columns }: Estimate): [Column["id"], ColumnEstimate][] {
  return [...columns].map(([id, column]) => [id, remaining(column) > rows ? { ...column, remaining: rows } : column]);
}

const spanOf = ({ min = 0, max = Number.NaN }: ColumnEstimate): number => max - min + 1;

function spanAlike(a: ColumnEstimate, b: ColumnEstimate): boolean {
  const ratio = spanOf(a) / spanOf(b);
  return Number.isNaN(ratio) || (ratio > 0.5 && ratio < 2);
}

function ofJoin(join: Join, left: Estimate, right: Estimate): Estimate {
  const sides = [outputOf(join.left), outputOf(join.right)] as const;
  const keys = joinKeys(join.condition, ...sides);
  const pairs = keys.map((key) => [valuesOf(key.left, left), valuesOf(key.right, right)] as const);
  const [leftKeys, rightKeys] = [pairs.map(([own]) => own), pairs.map(([, own]) => own)];
  // Keys that cover the same range are a key and its foreign key, and a count from a range overstates the latter.
  // A count from one row group understates it, so a side whose key is unique has the last word.
  const unique = [leftKeys, rightKeys].filter(
    ([key, second]) => key && !second && !key.guessed && key.distinct >= key.tableRows,
  );
  let domain = pairs.every(([a, b]) => spanAlike(a, b))
    ? Math.min(...(unique.length > 0 ? unique : [leftKeys, rightKeys]).map(domainOf))
    : Math.max(domainOf(leftKeys), domainOf(rightKeys));
  const [[leftKey, rightKey] = [], second] = pairs;
  if (leftKey && rightKey && !second && !spanAlike(leftKey, rightKey)) {
    // A calendar has many more days than the facts do. Whoever filters it mostly asks for days that have facts.
    const [narrow, calendar] = spanOf(leftKey) < spanOf(rightKey) ? [leftKey, right] : [rightKey, left];
    domain = Math.min(domain, Math.max(spanOf(narrow), calendar.rows));
  }
  // Two uses of one rowset have the same values left, not independent samples of the domain.
  if (pairs.every(([a, b]) => a.origin !== undefined && a.origin === b.origin)) {
    domain = Math.max(
      combinations(leftKeys.map(remaining), left.rows),
      combinations(rightKeys.map(remaining), right.rows),
    );
  }

  const columns = new Map([...capped(left), ...capped(right)]);
  for (const key of join.type === "inner" ? keys : []) {
    if (key.left.kind !== "column" || key.right.kind !== "column") continue;
    const [a, b] = [columns.get(key.left.id), columns.get(key.right.id)];
    if (!a || !b) continue;
    const common = Math.min(remaining(a), remaining(b));
    columns.set(key.left.id, { ...a, remaining: common }).set(key.right.id, { ...b, remaining: common });
  }
  const residual = conjuncts(join.condition).filter((term) => joinKeys(term, ...sides).length === 0);
  const matched = residual.reduce(filtered, { rows: (left.rows * right.rows) / domain, columns });
  const matchedShare = Math.min(1, matched.rows / left.rows);
  switch (join.type) {
    case "inner":
      return matched;
    case "left":
      return { rows: Math.max(matched.rows, left.rows), columns };
    case "full":
      return { rows: Math.max(matched.rows, left.rows, right.rows), columns };
    case "semi":
      return { ...left, rows: left.rows * matchedShare };
    case "anti":
      return { ...left, rows: left.rows * Math.max(1 - matchedShare, 0.2) };
  }
}

/** A filter on a row's number keeps a share that follows from the size of its partition. */
function ofWindow({ partitionBy, reductions }: Window, input: Estimate): Estimate {
  const { rows } = input;
  const size =
    rows /
    combinations(
      partitionBy.map((key) => remaining(valuesOf(key, input))),
      rows,
    );
  const numbers = { distinct: size, guessed: false, nullShare: 0, tableRows: rows, min: 1, max: size };
  const numbered = reductions.filter(({ reducer }) => /^(?:row_number|rank)$/.test(reducer.name));
  return { rows, columns: new Map([...input.columns, ...numbered.map(({ column }) => [column.id, numbers] as const)]) };
}

function ofSet({ operator, columns, branches }: SetOperation, inputs: readonly Estimate[]): Estimate {
  const counted = operator === "union all" ? inputs : inputs.slice(0, 1);
  const rows = counted.reduce((total, input) => total + input.rows, 0);
  const merged = columns.map((column, index) => {
    const parts = counted.map((input, branch) => valuesOf(present(branches[branch]?.columns[index]), input));
    const distinct = parts.reduce((total, part) => total + part.distinct, 0);
    return [
      column.id,
      { distinct, guessed: parts.some((part) => part.guessed), nullShare: 0, tableRows: rows },
    ] as const;
  });
  return { rows, columns: new Map(merged) };
}
