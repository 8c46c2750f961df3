// An OUTPUT whose path names columns, as in "/out/{region}/{day:yyyy}.csv". It mirrors a file set: they go into the paths, and not into the files.
import { present } from "#lib/errors/assert.ts";
import { notSupported } from "#lib/errors/codes/compile.ts";
import { badFileSet } from "#lib/errors/codes/data.ts";
import { didYouMean } from "#lib/errors/suggest.ts";
import { once, quoteText, raise } from "#lib/kernel/sql.ts";
import { memberOf } from "#lib/plan/commit.ts";
import { type DataType, types } from "#lib/types/data-type.ts";
import { formatDateTime } from "#lib/types/dotnet-format.ts";
import { typeName } from "#lib/types/forms.ts";
import { printText } from "#lib/types/print-text.ts";
import { canBeVirtual, dateParts, isMoment } from "../files/virtual-values.ts";
import { call, type Expr, literal, type Operation } from "../plan/expr.ts";
import { compute } from "../plan/plan.ts";
import type { Sink } from "../plan/program.ts";
import type { Binding } from "./context.ts";
import type { Relation } from "./scope.ts";

const concatenation: Operation = { name: "path", total: true, emit: (args) => `concat(${args.join(", ")})` };

/** A value may not choose its folder, or a name that a file set would pass over. */
function pathText(name: string, part: string | undefined, type: DataType, pattern: string): Operation {
  const printed = (sql: string): string => {
    if (!isMoment(type)) return printText(sql, type, "scope");
    return formatDateTime(sql, part?.length === 1 ? `%${part}` : (part ?? "yyyy-MM-dd"));
  };
  const refusal = (value: string): string =>
    raise(badFileSet, `concat(${quoteText(`${pattern}: "${name}" cannot be `)}, ${value}, ' in a path')`);
  return {
    name: `path text ${name}:${part ?? ""} of ${pattern}`,
    emit: ([arg]) =>
      once(
        printed(present(arg)),
        (text) => String.raw`CASE WHEN ${text} IS NULL THEN ${refusal("'null'")}
          WHEN regexp_matches(${text}, '^$|^\.|[/\x00]') THEN ${refusal(`to_json(${text})`)} ELSE ${text} END`,
      ),
  };
}

/** What is left for the files, and a sink that gives each row its path in one more column, and sorts by that first. */
export function splitByPath(whole: Relation, pattern: string, { ids }: Binding): { relation: Relation; sink: Sink } {
  const used = new Set<string>();
  const pieces = pattern.split(/(\{[^{}]*\})/).map((piece): Expr => {
    if (piece === "{*}") return literal(memberOf(piece, 0), types.text);
    if (!/[{}]/.test(piece)) return literal(piece, types.text);
    const [, name, part] = /^\{([^:]+)(?::(.*))?\}$/.exec(piece) ?? [];
    if (!name) throw badFileSet(pattern, "braces must hold * or a column's name");
    const column = whole.columns.find((each) => each.name === name)?.column;
    if (!column) {
      const names = whole.columns.map((each) => each.name);
      throw badFileSet(pattern, `there is no column "${name}"`).hinting(didYouMean(name, names));
    }
    if (!canBeVirtual(column.type)) throw notSupported(`a column of type ${typeName(column.type, "scope")} in a path`);
    if (part !== undefined && !(isMoment(column.type) && dateParts.has(part)))
      throw badFileSet(pattern, `${piece} names no part of a DateTime`).hinting(
        `the parts are ${[...dateParts.keys()].join(", ")}`,
      );
    used.add(name);
    return call(pathText(name, part, column.type, pattern), [column], types.text);
  });
  const columns = whole.columns.filter(({ name }) => !used.has(name));
  if (columns.length === 0) throw badFileSet(pattern, "every column goes into the path, and none into the files");
  const path = ids.column("path", types.text);
  const sink = {
    plan: compute(whole.plan, [{ column: path, expr: call(concatenation, pieces, types.text) }]),
    columns: [...columns.map(({ column }) => column), path],
    order: [{ column: path, descending: false, nullsFirst: false }, ...whole.order],
  };
  return { relation: { ...whole, columns }, sink };
}
