// An external table's format, as what its USING and options say, and what was inferred from its files besides.
import { isDeepStrictEqual } from "node:util";
import type { TableDefinition } from "#lib/catalog/table.ts";
import { badOption } from "#lib/errors/codes/compile.ts";
import { type ReadFormat, readFormatSchema } from "#lib/formats/format.ts";
import { tableFormat } from "./describe-text.ts";
import { checkLayout } from "./options.ts";
import { formatNamed, formatNames, formatWith, isTextName } from "./table-formats.ts";

type External = NonNullable<TableDefinition["external"]>;
type Values = Readonly<Record<string, unknown>>;

function statedFormat(using: string, options: ReadonlyMap<string, string>, isUsers: boolean): Values {
  if (isUsers) return {};
  const name = formatNamed(using);
  return isTextName(name) ? tableFormat(name, options, false) : formatWith(name, options);
}

/** Where it was left to the files' endings. */
function usingOf({ using, format }: External): string {
  if (using) return using;
  if (format.kind !== "text") return format.kind;
  return format.delimiter === "\t" ? "tsv" : format.delimiter === "|" && !format.quoting ? "text" : "csv";
}

/** A null stands for what is unset. */
export function splitFormat(external: External): { using: string; inferred: Values } {
  const { format, options = {}, discovers } = external;
  const using = usingOf(external);
  const stated = statedFormat(using, new Map(Object.entries(options)), format.kind === "file-list");
  const own: Values = format;
  const keys = Object.keys({ ...stated, ...own }).filter((key) => !isDeepStrictEqual(stated[key], own[key]));
  return { using, inferred: { ...Object.fromEntries(keys.sort().map((key) => [key, own[key] ?? null])), discovers } };
}

export function joinFormat(
  using: string | undefined,
  options: ReadonlyMap<string, string>,
  { discovers, ...inferred }: Values,
): { format: ReadFormat; discovers?: true } {
  if (!using) throw badOption("INFERRED needs USING").hinting(`use ${formatNames.join(", ")}`);
  const all = Object.entries({ ...statedFormat(using, options, inferred.kind === "file-list"), ...inferred });
  const { data: format, error } = readFormatSchema.safeParse(
    Object.fromEntries(all.filter(([, value]) => value !== null)),
  );
  if (!format) throw badOption(`${error?.issues[0]?.path.join(".")} in INFERRED is not as expected`);
  if (format.kind === "text") checkLayout(format);
  return { format, ...(discovers === true && { discovers }) };
}
