import { emptyCatalog } from "#lib/catalog/state.ts";
import { OrreryError } from "#lib/errors/error.ts";
import { printText } from "#lib/types/print-text.ts";
import { sessionZone } from "#lib/types/zones.ts";
import { rootContext } from "../../binder/context.ts";
import { bindExpr } from "../../binder/expression.ts";
import { startBinding } from "../../binder/job.ts";
import { Scope } from "../../binder/scope.ts";
import { exprSql } from "../../emit/expr-sql.ts";
import { walkSyntax } from "../../syntax/ast.ts";
import { parseScopeScript } from "../../syntax/scope/script.ts";
import { parseSqlStatement, splitSqlStatements } from "../../syntax/sql/statement.ts";
import { scopeLibrary } from "../scope/library.ts";
import { sqlLibrary } from "../sql/library.ts";

export const libraries = { sql: sqlLibrary, scope: scopeLibrary };

let columnCount = 0;

export function column(type, name = "x") {
  return { kind: "column", id: ++columnCount, name, type };
}

function parse(dialect, text) {
  if (dialect === "scope") return parseScopeScript(`DECLARE @x = ${text};`).statements[0].value;
  let found: unknown;
  walkSyntax(parseSqlStatement(splitSqlStatements(`SELECT 1 WHERE ${text}`)[0]), (node) => {
    found ??= node.where;
  });
  return found;
}

/** An expression over these columns, bound as a script's would be at 08:30 on 1 March 2024. */
export function bind(dialect, text, columns = [], timeZone = "UTC") {
  const binding = startBinding(
    libraries[dialect],
    { workspace: {}, catalog: emptyCatalog },
    { began: new Date("2024-03-01T08:30:00Z"), now: new Date("2024-03-01T08:30:00Z") },
    {
      name: "a test",
      text,
    },
  );
  binding.timeZone = timeZone;
  const named = columns.map((each) => ({ name: each.name, column: each }));
  const scope = new Scope([], named, undefined);
  return bindExpr(parse(dialect, text), { ...rootContext(binding), scope, clause: "a test" });
}

/** What a constant expression prints as: `null`, its text, or `!CODE message`. */
export async function outcome(query, dialect, text, timeZone = "UTC") {
  try {
    const expr = bind(dialect, text, [], timeZone);
    const [[value]] = await query(
      `SELECT ${printText(exprSql(expr), expr.type, dialect, { zone: sessionZone(timeZone) })}`,
    );
    return value === null ? "null" : value.replace(/^$|^\s.*|.*\s$/s, '"$&"').replaceAll("\n", "\\n");
  } catch (error) {
    if (!(error instanceof OrreryError)) throw error;
    return `!${error.code} ${error.message}${error.hint ? ` (${error.hint})` : ""}`;
  }
}
