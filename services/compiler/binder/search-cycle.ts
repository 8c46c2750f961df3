// SEARCH and CYCLE: columns of a recursive table that record how each row was reached.
import { present } from "#lib/errors/assert.ts";
import { arrayOf, types } from "#lib/types/data-type.ts";
import { lower, nullAware } from "../functions/core/lowering.ts";
import { recordField, recordOf } from "../functions/core/nested.ts";
import { type Column, type Expr, falseLiteral, literal, trueLiteral } from "../plan/expr.ts";
import { caseWhen } from "../plan/operations.ts";
import type { CommonTable, Name } from "../syntax/ast.ts";
import { bindConstant } from "./constants.ts";
import type { QueryContext } from "./context.ts";
import { requireColumn } from "./scope.ts";

type Row = readonly { readonly name: string; readonly expr: Expr }[];

export interface Trail {
  readonly name: string;
  first(row: Row): Expr;
  /** `before` is its value in the row that this one comes from, and `all` are those of all trails there. */
  next(before: Column, row: Row, all: readonly Column[]): Expr;
  /** Whether others may come from a row with this value. */
  goesOn?(before: Column): Expr;
}

function keyOf(row: Row, keys: readonly Name[], lead: readonly (readonly [string, Expr])[] = []): Expr {
  return recordOf([
    ...lead,
    ...keys.map((key) => requireColumn(row, key)).map(({ name, expr }) => [name, expr] as const),
  ]);
}

function path({ text: name }: Name, keys: readonly Name[]): Trail {
  return {
    name,
    first(row) {
      const key = keyOf(row, keys);
      return lower("path", [key], arrayOf(key.type), (sql) => `[${sql}]`, nullAware);
    },
    next: (before, row) =>
      lower(
        "longer path",
        [before, keyOf(row, keys)],
        before.type,
        (list, key) => `list_append(${list}, ${key})`,
        nullAware,
      ),
  };
}

function levels({ text: name }: Name, keys: readonly Name[], { binding }: QueryContext): Trail {
  const depth = "*DEPTH*";
  const deeper = (before: Expr): Expr =>
    binding.library.operator("+", [recordField(before, depth), literal(1, types.int64)]);
  return {
    name,
    first: (row) => keyOf(row, keys, [[depth, literal(0, types.int64)]]),
    next: (before, row) => keyOf(row, keys, [[depth, deeper(before)]]),
  };
}

function cycleMark({ keys, mark, values }: NonNullable<CommonTable["cycle"]>, { binding }: QueryContext): Trail {
  const { library } = binding;
  const written = values?.map((node) => bindConstant(node, "a cycle's mark", binding)) ?? [trueLiteral, falseLiteral];
  const [cyclic = trueLiteral, other = falseLiteral] = library.unify(written, "CYCLE").map(library.settle);
  const contains = (list: string, key: string): string => `list_contains(${list}, ${key})`;
  return {
    name: mark.text,
    first: () => other,
    next: (_, row, all) =>
      caseWhen(
        [[lower("was visited", [present(all.at(-1)), keyOf(row, keys)], types.boolean, contains, nullAware), cyclic]],
        other,
      ),
    goesOn: (before) => library.operator("<>", [before, cyclic]),
  };
}

export function trailsOf({ search, cycle }: CommonTable, context: QueryContext): Trail[] {
  return [
    ...(search ? [(search.depthFirst ? path : levels)(search.column, search.keys, context)] : []),
    ...(cycle ? [cycleMark(cycle, context), path(cycle.path, cycle.keys)] : []),
  ];
}
