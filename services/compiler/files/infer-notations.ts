// Which decimal mark, and which order of day and month, a column is written in. Where its values do not tell, the user must.
import { badOption } from "#lib/errors/codes/compile.ts";
import type { Notation, TextReadFormat } from "#lib/formats/format.ts";
import { option } from "#lib/formats/text/faults.ts";
import { numbers, seen } from "./spellings.ts";

export interface SeenColumn {
  readonly name: string;
  readonly spellings: number;
  /** A value that is not spelled plainly, if there is one. */
  readonly example: string;
}

const otherNumbers = seen.otherNumber | seen.sureComma | seen.eitherMark | seen.groupedCode;
const otherDates =
  seen.otherDate | seen.dayFirst | seen.monthFirst | seen.eitherOrder | seen.dottedDate | seen.shortYear;

const has = ({ spellings }: SeenColumn, some: number): boolean => (spellings & some) !== 0;
const only = ({ spellings }: SeenColumn, allowed: number): boolean => spellings !== 0 && (spellings & ~allowed) === 0;

/** The one choice that some columns give evidence of. */
function shownBy<T>(columns: readonly SeenColumn[], evidence: readonly (readonly [T, number])[]): T | undefined {
  const shown = evidence.filter(([, bit]) => columns.some((column) => has(column, bit)));
  return shown.length === 1 ? shown[0]?.[0] : undefined;
}

const marks = [
  [".", seen.surePoint],
  [",", seen.sureComma],
] as const;
const orders = [
  ["DMY", seen.dayFirst],
  ["MDY", seen.monthFirst],
] as const;

/** Null where a column is to be taken as it is. Semicolons are the sign of a country with decimal commas. */
export async function inferNotations(
  columns: readonly SeenColumn[],
  format: TextReadFormat,
  place: string,
  findDelimiters: () => Promise<readonly string[]>,
): Promise<(Notation | null)[]> {
  const numeric = columns.filter((column) => only(column, numbers | otherNumbers));
  const dated = columns.filter((column) => only(column, seen.date | seen.timestamp | otherDates));
  const isDoubtful = (column: SeenColumn): boolean =>
    has(column, otherNumbers) || (has(column, seen.fraction) && !has(column, seen.surePoint));
  const delimiters = !format.decimalMark && numeric.some(isDoubtful) ? await findDelimiters() : [];
  const semicolons = delimiters.includes(";");
  const refuse = ({ name, example }: SeenColumn, problem: string, hint: string): never => {
    throw badOption(`the column "${name}" of ${place} ${problem.replace("%", JSON.stringify(example))}`).hinting(hint);
  };

  const markOf = (column: SeenColumn): Notation | null => {
    if (format.decimalMark) return format.decimalMark;
    if (!isDoubtful(column)) return null;
    // Without a fraction beside them, these are as likely addresses or phone numbers.
    if (only(column, seen.groupedCode | seen.integer)) return null;
    if (!semicolons && !has(column, otherNumbers)) return null;
    const stated = `say which is the decimal mark: ${option(format, "decimalSeparator: ','", "'decimal.separator' = ','")}, or '.'`;
    if (has(column, seen.surePoint) && has(column, seen.sureComma))
      return refuse(column, "has decimal points, and also decimal commas as in %", stated);
    if (!semicolons && has(column, seen.sureComma))
      return refuse(column, "has values such as %, which may be decimals or lists", `${stated} to read it as text`);
    const mark = shownBy([column], marks) ?? (semicolons ? shownBy(numeric, marks) : undefined);
    // What files with semicolons show says nothing about the others.
    const isUnsure = mark === "," && delimiters.length > 1 && has(column, seen.eitherMark | seen.fraction);
    if (mark && !isUnsure) return mark === "." && !has(column, otherNumbers) ? null : mark;
    if (!has(column, seen.eitherMark | seen.fraction)) return ".";
    return refuse(column, "has numbers such as %, whose mark may part thousands or decimals", stated);
  };

  const orderOf = (column: SeenColumn): Notation | null => {
    if (!has(column, otherDates)) return null;
    if (format.dateOrder) return format.dateOrder;
    if (!has(column, otherDates & ~seen.otherDate)) return "YMD";
    const stated = `give the order: ${option(format, 'dateOrder: "DMY"', "'date.order' = 'DMY'")}, or MDY`;
    if (has(column, seen.shortYear))
      return refuse(
        column,
        "has dates such as %, without a century",
        `${stated}; years are then taken from 1950 to 2049`,
      );
    if (has(column, seen.dayFirst) && has(column, seen.monthFirst))
      return refuse(
        column,
        "has some dates with the day first, and some with the month first",
        `${stated}; it is then read as text`,
      );
    const order = shownBy([column], orders) ?? (has(column, seen.eitherOrder) ? shownBy(dated, orders) : "DMY");
    return order ?? refuse(column, "has dates such as %, where the day or the month may come first", stated);
  };

  return columns.map((column) =>
    numeric.includes(column) ? markOf(column) : dated.includes(column) ? orderOf(column) : null,
  );
}
