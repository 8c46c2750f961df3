import { OrreryError } from "#lib/errors/error.ts";
import { types } from "#lib/types/data-type.ts";
import { askKernel } from "../emit/evaluate.ts";
import { aliasOf } from "../emit/expr-sql.ts";
import { selectSql } from "../emit/plan-sql.ts";
import { columnSet, columnsIn, isOver, mentionsAny } from "../plan/columns.ts";
import { type Column, type Expr, isLiteral, literal } from "../plan/expr.ts";
import { conjuncts } from "../plan/operations.ts";
import { filter, type Plan, type Scan } from "../plan/plan.ts";
import { rewriteNodes } from "../plan/program.ts";
import type { Pass, PassContext } from "./pass.ts";
import { impliedOver, isMovable } from "./predicates.ts";

/** Drops the files of a file set whose paths alone fail the filter. */
export const pruneFiles: Pass = {
  name: "prune-files",
  run: (program, context) =>
    rewriteNodes(program, (node) => {
      if (node.kind !== "filter" || node.input.kind !== "scan" || node.input.source.virtualFields.length === 0)
        return undefined;
      const scan = node.input;
      return async () => (await prune(scan, node.predicate, context)) ?? node;
    }),
};

/** Notes, for the job's findings, that the filter names these columns in vain. */
function markedUnpruned(scan: Scan, predicate: Expr, virtual: readonly Column[]): Plan | undefined {
  const named = virtual.filter(({ id }) => columnsIn(predicate).has(id));
  if (named.length === 0 || scan.source.files.length < 2 || scan.prunedFiles !== undefined) return undefined;
  const cause = conjuncts(predicate).some(
    (term) => isOver(term, columnSet(named)) && mentionsAny(term, columnSet(named)),
  )
    ? "volatile"
    : "mixed";
  const unpruned = { source: scan.name, columns: named.map(({ name }) => name), cause } as const;
  return filter({ ...scan, source: { ...scan.source, unpruned } }, [predicate]);
}

async function prune(scan: Scan, predicate: Expr, context: PassContext): Promise<Plan | undefined> {
  const { fields, files } = scan.source;
  const virtual = scan.reads.filter(({ field }) => field >= fields.length);
  const columns = virtual.map(({ column }) => column);
  const onPaths = impliedOver(predicate, columnSet(columns), () => true);
  if (isLiteral(onPaths, true)) return markedUnpruned(scan, predicate, columns);
  if (files.length === 0) return undefined;

  const path = context.ids.column("path", types.text);
  const rows = files.map((file) => [
    literal(file.path, types.text),
    ...virtual.map(({ column, field }) => literal(file.virtualValues[field - fields.length] ?? null, column.type)),
  ]);
  const query = selectSql(filter({ kind: "values", columns: [path, ...columns], rows }, [onPaths]), {
    selected: [aliasOf(path)],
  });
  let kept: Set<string | null>;
  try {
    kept = new Set((await askKernel(query, context)).flat());
  } catch (error) {
    // A condition on the files' rows may have been its guard. If not, the job fails in the same way.
    if (error instanceof OrreryError && error.fault === "user" && !context.signal?.aborted) return undefined;
    throw error;
  }
  const source = { ...scan.source, files: files.filter((file) => kept.has(file.path)) };
  const open = conjuncts(predicate).filter((term) => !(isMovable(term) && isOver(term, columnSet(columns))));
  return filter({ ...scan, source, prunedFiles: files.length - source.files.length }, open);
}
