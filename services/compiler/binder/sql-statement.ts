import { types } from "#lib/types/data-type.ts";
import { literal } from "../plan/expr.ts";
import type { SqlStatement } from "../syntax/ast.ts";
import { bindInsert } from "./catalog/insert.ts";
import { bindCreate, bindDrop } from "./catalog/objects.ts";
import { bindCreateTable, bindDropTable } from "./catalog/table-definition.ts";
import { type Binding, blamingAsync } from "./context.ts";
import { bindRootQuery, fieldsOf, sinkOf } from "./job.ts";
import { bindModule } from "./user-code/declarations.ts";

export async function bindSqlStatement(
  statement: SqlStatement,
  parameters: ReadonlyMap<string, string>,
  binding: Binding,
): Promise<void> {
  for (const [name, value] of parameters) binding.variables.set(name, { ...literal(value, types.text), untyped: true });
  return blamingAsync(statement.span, async () => {
    switch (statement.kind) {
      case "create-table":
        return bindCreateTable(statement, binding);
      case "drop-table":
        return bindDropTable(statement, binding);
      case "module":
        return bindModule(statement, binding);
      case "create":
        return bindCreate(statement, binding);
      case "drop":
        return bindDrop(statement, binding);
      case "insert":
        return bindInsert(statement, binding);
      case "query": {
        const relation = await bindRootQuery(statement, binding);
        const output = { format: { kind: "result" }, fields: fieldsOf(relation), target: { kind: "result" } } as const;
        binding.writes.push({ sink: sinkOf(relation), output });
      }
    }
  });
}
