import { notSupported } from "#lib/errors/codes/compile.ts";
import type { Workspace } from "#lib/formats/file-io.ts";
import { type Expr, isVolatile, type Literal, literal } from "../plan/expr.ts";
import { hasSubquery } from "../plan/traverse.ts";
import { exprSql } from "./expr-sql.ts";

export interface Evaluator {
  readonly workspace: Workspace;
  readonly signal?: AbortSignal | undefined;
  /** Told when the plan comes to rest on a value that would be another the next time. */
  readonly onFleeting?: (() => void) | undefined;
}

/** Runs a small query of the compiler's own, whose columns are all text. */
export async function askKernel(sql: string, { workspace, signal }: Evaluator): Promise<(string | null)[][]> {
  const { rows } = await workspace.kernels.use([], signal, (kernel) => kernel.query(sql));
  return rows.map((row) => row.map((value) => (value === null ? null : String(value))));
}

/** The values of constant expressions, by the same lowering that vertices run, so no function is written twice. */
export async function evaluate(exprs: readonly Expr[], evaluator: Evaluator): Promise<Literal[]> {
  if (exprs.some(hasSubquery))
    throw notSupported("a function that runs a query, in a value that the compiler must know");
  if (exprs.some(isVolatile)) evaluator.onFleeting?.();
  const pending = exprs.filter((expr) => expr.kind !== "literal");
  const selected = pending.map((expr) => `CAST(${exprSql(expr)} AS VARCHAR)`);
  const [row = []] = pending.length > 0 ? await askKernel(`SELECT ${selected.join(", ")}`, evaluator) : [];
  let next = 0;
  return exprs.map((expr) => (expr.kind === "literal" ? expr : literal(row[next++] ?? null, expr.type)));
}
