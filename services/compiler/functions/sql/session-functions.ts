// Functions that tell of the session. Each is a constant of its statement.

import { present } from "#lib/errors/assert.ts";
import { notSupported } from "#lib/errors/codes/compile.ts";
import { OrreryError } from "#lib/errors/error.ts";
import { postgresVersion, showSetting } from "#lib/session/definitions.ts";
import { types } from "#lib/types/data-type.ts";
import { type Expr, literal } from "../../plan/expr.ts";
import { constant } from "../core/literals.ts";
import { alias, type Row, rule } from "../core/overloads.ts";
import { currentSession } from "../core/session.ts";
import { arrayConstructor } from "./array-operators.ts";

const text = (value: string | undefined): Expr => literal(value ?? null, types.text);

function setting(name: Expr, mayBeMissing?: Expr): Expr {
  try {
    return text(showSetting(constant(name, "a setting's name").toLowerCase(), currentSession().settings).value);
  } catch (error) {
    if (error instanceof OrreryError && mayBeMissing && constant(mayBeMissing, "missing_ok") === "true")
      return text(undefined);
    throw error;
  }
}

function schemas(withImplicit: Expr | undefined): Expr {
  const implicit = constant(present(withImplicit), "its argument") === "true" ? ["pg_catalog"] : [];
  return arrayConstructor([...implicit, ...currentSession().schemas].map(text));
}

export const sessionFunctions: Row[] = alias(
  [
    rule("version(): text", () => text(`PostgreSQL ${postgresVersion} (Orrery)`)),
    rule("current_database(): text", () => text(currentSession().database)),
    rule("current_schema(): text", () => text(currentSession().schemas[0])),
    rule("current_schemas(boolean): text[]", schemas),
    rule("current_user(): text", () => text(currentSession().user)),
    rule("set_config(text, text, boolean): text", () => {
      throw notSupported("set_config, except of constants and false in a SELECT without FROM,").hinting(
        "use SET or SET LOCAL",
      );
    }),
    rule("current_setting(text, boolean?): text", setting),
  ],
  { current_catalog: "current_database", session_user: "current_user", current_role: "current_user" },
);
