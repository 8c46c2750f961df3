import { types } from "#lib/types/data-type.ts";
import { literal } from "../plan/expr.ts";
import type { Explain, SqlStatement } from "../syntax/ast.ts";
import { withSettingsShown } from "../syntax/sql/statements/set-config.ts";
import { attachTargets } from "./catalog/attached/attach.ts";
import { withNamesShown } from "./catalog/describe/registered.ts";
import { settleForeignKeys } from "./catalog/foreign-keys.ts";
import { bindInsert } from "./catalog/insert.ts";
import { bindCreate, bindDrop } from "./catalog/objects.ts";
import { bindCreateTable, bindDropTable } from "./catalog/table-definition.ts";
import { settlePartitions } from "./catalog/table-writes.ts";
import { bindCreateView } from "./catalog/views.ts";
import { type Binding, blamingAsync } from "./context.ts";
import { bindRootQuery, returnRows } from "./job.ts";
import { bindArguments } from "./session/arguments.ts";
import { bindSessionStatement, enterSession } from "./session/session.ts";
import { bindControl } from "./session/transactions.ts";
import { bindModule } from "./user-code/declarations.ts";

type Bindable = Exclude<SqlStatement, Explain>;

export async function bindStatement(statement: Bindable, binding: Binding): Promise<void> {
  await attachTargets(statement, binding);
  switch (statement.kind) {
    case "query":
      return returnRows(withNamesShown(await bindRootQuery(withSettingsShown(statement), binding), binding), binding);
    case "insert":
      return bindInsert(statement, binding);
    case "changes":
      return (await import("./changes/statement.ts")).bindChanges(statement, binding);
    case "create-table":
      return bindCreateTable(statement, binding);
    case "drop-table":
      return bindDropTable(statement, binding);
    case "create-view":
      return bindCreateView(statement, binding);
    case "object":
      return (await import("./catalog/object-statement.ts")).bindObjectStatement(statement, binding);
    case "module":
      return bindModule(statement, binding);
    case "create":
      return bindCreate(statement, binding);
    case "drop":
      return bindDrop(statement, binding);
    case "session":
      return bindSessionStatement(statement, binding);
    case "prepare":
    case "execute":
    case "deallocate":
      return (await import("./session/prepared.ts")).bindPrepared(statement, binding);
    case "drop-objects":
      return (await import("./catalog/drop-objects.ts")).bindDropObjects(statement, binding);
    case "change-tables":
      return (await import("./catalog/change-tables.ts")).bindChangeTables(statement, binding);
    case "create-index":
      return (await import("./catalog/indexes.ts")).bindCreateIndex(statement, binding);
    case "drop-index":
      return (await import("./catalog/indexes.ts")).bindDropIndexes(statement, binding);
    case "reindex":
      return (await import("./catalog/indexes.ts")).bindReindex(statement, binding);
    case "export":
      return (await import("./copy.ts")).bindExport(statement, binding);
    case "import":
      return (await import("./copy.ts")).bindImport(statement, binding);
    case "wire":
      return (await import("./wire.ts")).bindWire(statement, binding);
    case "restore":
      return (await import("./catalog/trash.ts")).bindRestore(statement, binding);
    case "purge":
      return (await import("./catalog/trash.ts")).bindPurge(statement, binding);
    case "show":
      return returnRows(await (await import("./catalog/describe/show.ts")).bindShow(statement, binding), binding);
  }
}

export async function bindSqlStatement(
  statement: Bindable,
  parameters: ReadonlyMap<string, string>,
  binding: Binding,
): Promise<void> {
  for (const [name, value] of parameters) binding.variables.set(name, { ...literal(value, types.text), untyped: true });
  return blamingAsync(statement.span, async () => {
    if (statement.kind === "session" && statement.command === "SET CONSTRAINTS")
      return (await import("./catalog/validation.ts")).bindSetConstraints(statement.changes, binding);
    if (statement.kind === "session" && statement.control && statement.command !== "SET") {
      bindControl(statement.control, binding);
      if (statement.control.does === "commit") await (await import("./catalog/validation.ts")).testAtCommit(binding);
      return;
    }
    enterSession(binding);
    bindArguments(binding);
    await bindStatement(statement, binding);
    const parts = statement.kind === "change-tables" ? statement.changes : [statement];
    const cascade = parts.some((part) => "cascade" in part && part.cascade);
    await settlePartitions(cascade, binding);
    if (binding.catalog.changes.some(({ kind }) => /^(?:drop|rename|alter)/.test(kind)))
      await (await import("./catalog/dependents.ts")).settleDependents(cascade, binding);
    if (cascade) settleForeignKeys(true, binding);
  });
}
