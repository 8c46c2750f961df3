// The statements that make SQL's types and functions again.
import { defaultHome, isSameHome, placed } from "#lib/catalog/names.ts";
import type { CatalogObject } from "#lib/catalog/object.ts";
import type { Routine, Slot } from "#lib/catalog/user-defined.ts";
import { present } from "#lib/errors/assert.ts";
import { quoteName } from "#lib/kernel/sql.ts";
import { partsOfType, typeNameOf, typesIn } from "../binder/catalog/user-types.ts";
import { quotedIfNeeded } from "../syntax/sql/quoting.ts";
import { commentOn, declaredType, dollarQuoted, fullName, text } from "./spelling.ts";

export function typeStatement(object: CatalogObject): string {
  const [own, name] = [present(object.dataType), fullName(object)];
  if (own.sort === "enum") return `CREATE TYPE ${name} AS ENUM (${own.labels.map(text).join(", ")})`;
  if (own.sort === "domain") return `CREATE DOMAIN ${name} AS ${declaredType(own)}${own.nullable ? "" : " NOT NULL"}`;
  return `CREATE TYPE ${name} AS (${own.members.map(slotText).join(", ")})`;
}

/** They come after the functions, which they may call. */
export function typeRules(object: CatalogObject): string[] {
  const own = object.dataType;
  const described = commentOn(`TYPE ${fullName(object)}`, object.comment);
  if (own?.sort !== "domain") return described;
  const checks = own.checks.map((check) => `ADD CONSTRAINT ${quoteName(check.name)} CHECK (${check.text})`);
  const changes = [...(own.default === undefined ? [] : [`SET DEFAULT ${own.default}`]), ...checks];
  return [...changes.map((change) => `ALTER DOMAIN ${fullName(object)} ${change}`), ...described];
}

/** Each after those that it is made of. */
export function inOrderOfUse(objects: readonly CatalogObject[]): CatalogObject[] {
  const [byName, ordered] = [new Map(objects.map((each) => [typeNameOf(each), each])), new Set<CatalogObject>()];
  const visit = (object: CatalogObject | undefined): void => {
    if (!object || ordered.has(object)) return;
    for (const name of partsOfType(present(object.dataType)).flatMap(typesIn)) visit(byName.get(name));
    ordered.add(object);
  };
  objects.forEach(visit);
  return [...ordered];
}

export function slotType(slot: Slot): string {
  return slot.polymorphic ?? declaredType(slot);
}

function slotText(slot: Slot): string {
  return (slot.name && `${quotedIfNeeded(slot.name)} `) + slotType(slot);
}

export function parametersText({ parameters, results, givesRows }: Routine): string {
  const inputs = parameters.map(
    (each) => (each.variadic ? "VARIADIC " : "") + slotText(each) + (each.default ? ` DEFAULT ${each.default}` : ""),
  );
  return [
    ...inputs,
    ...(givesRows ? [] : results.filter(({ name }) => name).map((each) => `OUT ${slotText(each)}`)),
  ].join(", ");
}

export function resultText({ results, givesRows }: Routine): string {
  const first = present(results[0]);
  if (givesRows) return first.name ? `TABLE(${results.map(slotText).join(", ")})` : `SETOF ${slotType(first)}`;
  return results.length > 1 ? "record" : slotType(first);
}

export function functionStatement({ routine: own, home = defaultHome }: CatalogObject): string {
  const routine = present(own);
  const { name, body, path, volatility, strict } = routine;
  const whole = [...(path || !isSameHome(home) ? [home.database, home.schema] : []), name].map(quoteName).join(".");
  const head = `CREATE FUNCTION ${whole}(${parametersText(routine)}) RETURNS ${resultText(routine)}`;
  return `${head}\nLANGUAGE sql ${volatility.toUpperCase()}${strict ? " STRICT" : ""}\n${path ? `BEGIN ATOMIC ${body}; END` : `AS ${dollarQuoted(body)}`}`;
}

export function functionStatements(object: CatalogObject): string[] {
  const { name, parameters, path = [] } = present(object.routine);
  const whole = fullName({ ...placed(object.home ?? defaultHome, name), id: object.id });
  const described = commentOn(`FUNCTION ${whole}(${parameters.map(slotType).join(", ")})`, object.comment);
  const [first, second] = path;
  if (!first || (isSameHome(first) && !second)) return [functionStatement(object), ...described];
  const schemas = path.map(({ schema }) => quoteName(schema)).join(", ");
  const moves = [`USE ${quoteName(first.database)}`, `SET search_path = ${schemas}`];
  return [...moves, functionStatement(object), `USE ${defaultHome.database}`, ...described];
}
