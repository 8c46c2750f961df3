import { invalidQuery, notSupported, unknownName } from "#lib/errors/codes/compile.ts";
import { OrreryError } from "#lib/errors/error.ts";
import { isCorrelated } from "../plan/columns.ts";
import { openRecursions } from "../plan/recursion.ts";
import type { CommonTable, Query } from "../syntax/ast.ts";
import type { NamedRowset, QueryContext } from "./context.ts";
import { bindQuery, renamed, shareRowset } from "./query.ts";
import { bindRecursive } from "./recursion.ts";
import { type Relation, refuseDuplicates } from "./scope.ts";

export function seeing(context: QueryContext, rowsets: readonly NamedRowset[]): QueryContext {
  return { ...context, commonTables: [...context.commonTables, ...rowsets] };
}

export function withCommonTables(
  { commonTables, recursive }: Pick<Query, "commonTables" | "recursive">,
  outer: QueryContext,
): QueryContext {
  refuseDuplicates(
    "common table",
    commonTables.map(({ name }) => name),
  );
  if (!recursive) {
    return commonTables.reduce(
      (context, table) => seeing(context, [define(table, () => bindUnaware(table, context), context)]),
      outer,
    );
  }
  // Each may use any other, so each is bound when it is first needed.
  const lazy = commonTables.map((table) => {
    let [rowset, isOpen]: [NamedRowset | undefined, boolean] = [undefined, false];
    const defined = (): NamedRowset => {
      if (rowset) return rowset;
      if (isOpen) throw notSupported("recursion through several common tables").at(table.name.span);
      isOpen = true;
      rowset = define(
        table,
        () => bindRecursive(table, context) ?? bindPlain(table, seeing(context, [unusable(table)])),
        context,
      );
      return rowset;
    };
    return { name: table.name, defined, use: () => defined().use() };
  });
  const context = seeing(outer, lazy);
  for (const { defined } of lazy) defined();
  return context;
}

/** What the table's own name means outside its recursive part. */
export function unusable({ name }: CommonTable): NamedRowset {
  return {
    name,
    use() {
      throw invalidQuery(`"${name.text}" may use itself only after its last UNION`).at(name.span);
    },
  };
}

function bindPlain({ name, columns, query, search, cycle }: CommonTable, context: QueryContext): Relation {
  if (search || cycle) throw invalidQuery(`"${name.text}" has SEARCH or CYCLE, but is not recursive`).at(name.span);
  const relation = bindQuery(query, context);
  return { ...relation, columns: renamed(relation.columns, columns) };
}

/** Without RECURSIVE a table does not see itself. */
function bindUnaware(table: CommonTable, context: QueryContext): Relation {
  try {
    return bindPlain(table, context);
  } catch (error) {
    const missesItself =
      error instanceof OrreryError && error.message === unknownName("table", table.name.text).message;
    throw missesItself ? error.hinting("for a table to use itself, write WITH RECURSIVE") : error;
  }
}

function define({ name }: CommonTable, bind: () => Relation, { binding }: QueryContext): NamedRowset {
  const relation = bind();
  // Where its rows depend on an enclosing query's row or round, there is no one rowset to share.
  const varies = isCorrelated(relation.plan) || openRecursions(relation.plan).size > 0;
  if (!varies) return shareRowset(name, relation, binding);
  const unused = [relation];
  return { name, use: () => unused.pop() ?? bind() };
}
