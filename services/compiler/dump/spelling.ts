// Names, texts and types, as a script must write them to mean just these.

import { type CatalogEntry, isTemporary, localName } from "#lib/catalog/names.ts";
import type { Index } from "#lib/catalog/table-index.ts";
import type { Declared } from "#lib/catalog/user-defined.ts";
import { quoteName } from "#lib/kernel/sql.ts";
import type { DataType } from "#lib/types/data-type.ts";
import { typeName } from "#lib/types/forms.ts";
import { standardDecimal } from "../functions/core/numbers.ts";

export function text(value: string | null): string {
  return value === null ? "NULL" : `'${value.replaceAll("'", "''")}'`;
}

/** For code, which should stay readable. */
export function dollarQuoted(body: string): string {
  let tag = "$$";
  for (let number = 1; (body + tag).indexOf(tag) < body.length; number++) tag = `$q${number}$`;
  return tag + body + tag;
}

export function names(all: readonly string[]): string {
  return `(${all.map(quoteName).join(", ")})`;
}

export function scopeName(name: string): string {
  return `[${name.replaceAll("]", "]]")}]`;
}

export function fullName(entry: CatalogEntry, quote = quoteName): string {
  const { home } = entry;
  const above = !home ? [] : isTemporary(home) ? ["pg_temp"] : [home.database, home.schema];
  return [...above, localName(entry)].map(quote).join(".");
}

export function inScope(...statements: string[]): string {
  return `DO LANGUAGE usql ${dollarQuoted(`\n${statements.map((each) => `${each};\n`).join("")}`)}`;
}

export function commentOn(what: string, comment: string | undefined): string[] {
  return comment === undefined ? [] : [`COMMENT ON ${what} IS ${text(comment)}`];
}

export function writtenKeys({ method, keys, where }: NonNullable<Index["written"]>): string {
  return `USING ${method} (${keys.join(", ")})${where ? ` WHERE ${where}` : ""}`;
}

export function declaredType({ type, declared }: Declared): string {
  return declared ? declared.name + "[]".repeat(declared.dimensions) : exactType(type);
}

export function exactType(type: DataType): string {
  switch (type.kind) {
    case "char":
      return "scope_char";
    case "text":
      return typeName(type);
    case "decimal": {
      const { precision, scale, trimmed } = type;
      const isUsual = precision === standardDecimal.precision && scale === standardDecimal.scale;
      return trimmed && !isUsual ? `trimmed_numeric(${precision},${scale})` : typeName(type);
    }
    case "bignumeric":
      return type.precision ? typeName(type) : type.kind;
    case "bit":
      return type.length ? typeName(type) : '"bit"';
    case "array":
      return `${exactType(type.element)}[]`;
    case "map":
      return `map(${exactType(type.key)}, ${exactType(type.value)})`;
    case "record":
      return `record(${type.fields.map((field) => `${quoteName(field.name)} ${exactType(field.type)}`).join(", ")})`;
    default: {
      const { qualifier, places } = type;
      return typeName(type) + (qualifier ? ` ${qualifier}` : "") + (places === undefined ? "" : `(${places})`);
    }
  }
}
