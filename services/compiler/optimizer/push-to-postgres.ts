// Has PostgreSQL send only the columns that are read, and the rows that may pass. The filter itself stays above the scan.
import { quotedName, quotedText, relationOf } from "#lib/connectors/postgres/share.ts";
import { present } from "#lib/errors/assert.ts";
import type { PostgresFormat } from "#lib/formats/format.ts";
import { isFloat } from "#lib/types/data-type.ts";
import { postgresTypeOf } from "#lib/types/postgres-types.ts";
import { argsOf, type Expr, type Literal } from "../plan/expr.ts";
import { andOperation, inListOperation, isNullOperation, notOperation, orOperation } from "../plan/operations.ts";
import type { Plan, Scan } from "../plan/plan.ts";
import { rewriteNodes } from "../plan/program.ts";
import { columnUnder, withLiteral } from "./may-match.ts";
import type { Pass } from "./pass.ts";

const maxConditionLength = 2 ** 14;

/** Undefined where PostgreSQL might spell or round it otherwise. */
function literalSql({ value, type }: Literal, operand: Expr): string | undefined {
  const isMoment = type.kind === "date" || type.kind.startsWith("timestamp");
  if (value === null || value.includes("\0") || (isMoment && !/^(?!0000)\d{4}-[^(]*$/.test(value))) return undefined;
  if (isFloat(type) && !isFloat(present(columnUnder(operand)).type)) return undefined;
  return type.kind === "text" ? quotedText(value) : `${quotedText(value)}::pg_catalog.${postgresTypeOf(type).name}`;
}

/** A condition that holds wherever `expr` does. */
function conditionOf(expr: Expr, scan: Scan, format: PostgresFormat): string | undefined {
  const fieldOf = (operand: Expr | undefined): Scan["source"]["fields"][number] | undefined => {
    const read = scan.reads.find(({ column }) => column.id === columnUnder(operand)?.id);
    return read && format.comparable?.includes(read.field) ? scan.source.fields[read.field] : undefined;
  };
  const all = argsOf(expr, andOperation)?.flatMap((part) => conditionOf(part, scan, format) ?? []);
  if (all) return all.length > 0 ? `(${all.join(" AND ")})` : undefined;
  const any = argsOf(expr, orOperation)?.map((part) => conditionOf(part, scan, format));
  if (any) return any.includes(undefined) ? undefined : `(${any.join(" OR ")})`;
  const [negated] = argsOf(expr, notOperation) ?? [];
  const [nullable, flag] = [fieldOf(argsOf(negated ?? expr, isNullOperation)?.[0]), fieldOf(negated ?? expr)];
  if (nullable) return `${quotedName(nullable.name)} IS ${negated ? "NOT " : ""}NULL`;
  if (flag) return `${negated ? "NOT " : ""}${quotedName(flag.name)}`;

  const compared = withLiteral(expr);
  const [operand, ...list] = compared ? [compared.left, compared.right] : (argsOf(expr, inListOperation) ?? []);
  const field = fieldOf(operand);
  if (!operand || !field) return undefined;
  const values = list.map((item) => (item.kind === "literal" ? literalSql(item, operand) : undefined));
  if (values.includes(undefined)) return undefined;
  if (!compared || /^==?$/.test(compared.symbol)) return `${quotedName(field.name)} IN (${values.join(", ")})`;
  // Orrery orders texts by their bytes.
  const collated = field.type.kind === "text" ? '::text COLLATE "C"' : "";
  return `${quotedName(field.name)}${collated} ${compared.symbol} ${values[0]}`;
}

function narrowed(scan: Plan, predicate?: Expr): Scan | undefined {
  if (scan.kind !== "scan" || scan.source.format.kind !== "postgres") return undefined;
  const { format, fields, files } = scan.source;
  if (format.selected) return undefined;
  const selected = [...new Set(scan.reads.map(({ field }) => field))];
  const items = [...selected.map((at) => quotedName(present(fields[at]).name)), ...(selected.length < 2 ? ["0"] : [])];
  const condition = predicate && conditionOf(predicate, scan, format);
  const pushed = condition && condition.length <= maxConditionLength ? ` AND ${condition}` : "";
  // Until now, each share's version was only its range of pages.
  const shares = files.map((file) => ({
    ...file,
    version: `SELECT ${items.join(", ")} FROM ${relationOf(format)} WHERE ${file.version}${pushed}`,
  }));
  return { ...scan, source: { ...scan.source, format: { ...format, selected }, files: shares } };
}

export const pushToPostgres: Pass = {
  name: "push-to-postgres",
  async run(program) {
    const filtered = await rewriteNodes(program, (node) => {
      const input = node.kind === "filter" && narrowed(node.input, node.predicate);
      return input ? async () => ({ ...node, input }) : undefined;
    });
    return rewriteNodes(filtered, (node) => {
      const scan = narrowed(node);
      return scan && (async () => scan);
    });
  },
};
