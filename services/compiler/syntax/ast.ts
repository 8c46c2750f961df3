// One syntax tree for both dialects. Where they mean different things by a node, the binder's library decides.
import type { Expression } from "./nodes/expression.ts";
import type { QueryBody } from "./nodes/query.ts";

export type * from "./nodes/catalog.ts";
export type * from "./nodes/change.ts";
export type * from "./nodes/csharp.ts";
export type * from "./nodes/expression.ts";
export type * from "./nodes/files.ts";
export type * from "./nodes/query.ts";
export type * from "./nodes/sql-objects.ts";
export type * from "./nodes/sql-statement.ts";
export type * from "./nodes/statement.ts";

/** Calls `visit` on every node under `root`, parents first. */
export function walkSyntax(root: unknown, visit: (node: QueryBody | Expression) => void): void {
  if (typeof root !== "object" || root === null) return;
  if ("kind" in root) visit(root as QueryBody | Expression);
  for (const [key, child] of Object.entries(root)) if (key !== "span") walkSyntax(child, visit);
}
