import { limitExceeded, notSupported } from "#lib/errors/codes/compile.ts";
import type { Expression, Select } from "./ast.ts";
import type { Parser } from "./parser.ts";

/** Each set lists positions among the clause's expressions. */
type Sets = (readonly number[])[];

/** PostgreSQL's, which a CUBE of 12 reaches. */
const maxGroupingSets = 4096;

/** Spells out ROLLUP, CUBE and GROUPING SETS. */
export function parseGroupBy(parser: Parser): Pick<Select, "groupBy" | "groupingSets"> {
  if (!parser.accept("GROUP")) return { groupBy: [] };
  parser.expect("BY");
  const first = parser.peek();
  const distinct = parser.isSql && parser.acceptOneOf("DISTINCT", "ALL") === "DISTINCT";
  const groupBy: Expression[] = [];
  const check = (count: number): void => {
    if (count > maxGroupingSets)
      throw limitExceeded("the number of grouping sets", maxGroupingSets).at(parser.peek(-1));
  };
  const product = (factors: readonly Sets[]): Sets =>
    factors.reduce<Sets>(
      (sets, factor) => {
        check(sets.length * factor.length);
        return sets.flatMap((set) => factor.map((other) => [...set, ...other]));
      },
      [[]],
    );
  const positions = (expr: Expression): number[] =>
    expr.kind === "row" ? expr.items.flatMap(positions) : [groupBy.push(expr) - 1];
  const unit = (): number[] => positions(parser.expression());
  const listed = <T>(item: () => T): T[] => parser.bracketed(() => parser.list(item));
  const element = (): Sets => {
    if (parser.isSql && parser.accept("(", ")")) return [[]];
    if (parser.accept("GROUPING", "SETS")) return listed(element).flat();
    if (parser.at("CUBE", "(") && parser.next()) return product(listed(unit).map((each) => [each, []]));
    if (!(parser.at("ROLLUP", "(") && parser.next())) return [unit()];
    const units = listed(unit);
    check(units.length + 1);
    return [...units.map((_, dropped) => units.slice(0, units.length - dropped).flat()), []];
  };
  const factors = parser.list(element);
  if (groupBy.length > 0 && factors.every((factor) => factor.length === 1)) return { groupBy };
  if (!parser.isSql) throw notSupported("ROLLUP, CUBE or GROUPING SETS in SCOPE").at(parser.spanFrom(first));
  return { groupBy, groupingSets: { sets: product(factors), distinct } };
}
