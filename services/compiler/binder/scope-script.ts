import { duplicateName, invalidQuery } from "#lib/errors/codes/compile.ts";
import type { ScopeStatement } from "../syntax/ast.ts";
import { type Binding, blamingAsync } from "./context.ts";
import { bindRootQuery, type Effects, type Write } from "./job.ts";
import { bindOutput } from "./output.ts";
import { shareRowset } from "./query.ts";
import { bindModule, bindResources } from "./user-code/declarations.ts";
import { declare } from "./variables.ts";

export async function bindScopeScript(
  statements: readonly ScopeStatement[],
  parameters: ReadonlyMap<string, string>,
  binding: Binding,
): Promise<Effects> {
  const writes: Write[] = [];
  for (const statement of statements) {
    await blamingAsync(statement.span, async () => {
      if (statement.kind === "declare") await declare(statement, parameters, binding);
      else if (statement.kind === "module") await bindModule(statement, binding);
      else if (statement.kind === "resource") await bindResources(statement, binding);
      else if (statement.kind === "output") writes.push(await bindOutput(statement, writes, binding));
      else {
        const { name, query } = statement;
        if (binding.variables.has(name.text)) throw duplicateName("variable", name.text).at(name.span);
        binding.rowsets.set(name.text, shareRowset(name, await bindRootQuery(query, binding), binding));
      }
    });
  }
  if (writes.length > 0) return { writes, catalogChanges: [] };
  throw invalidQuery("the script has no OUTPUT, so it would do nothing").at(
    statements.at(-1)?.span ?? { start: 0, end: 0 },
  );
}
