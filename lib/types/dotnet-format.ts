// .NET's date and time format strings, as kernel SQL. A DateTime has no Kind here, and the machine's zone is UTC.
import { notSupported } from "../errors/codes/compile.ts";
import { invalidValue } from "../errors/codes/evaluation.ts";
import { once, quoteText } from "../kernel/sql.ts";

/** Scripts run in en-US unless they pass another culture. */
export type Culture = "en-US" | "invariant";

type Standard = Readonly<Record<string, string>>;

function standardFormats(d: string, D: string, t: string, T: string, Y: string, M: string): Standard {
  const [O, R] = ["yyyy-MM-dd'T'HH:mm:ss.fffffff", "ddd, dd MMM yyyy HH:mm:ss 'GMT'"];
  const joined = { f: `${D} ${t}`, F: `${D} ${T}`, U: `${D} ${T}`, g: `${d} ${t}`, G: `${d} ${T}` };
  const sortable = { s: "yyyy-MM-dd'T'HH:mm:ss", u: "yyyy-MM-dd HH:mm:ss'Z'" };
  return { d, D, t, T, Y, y: Y, M, m: M, O, o: O, R, r: R, ...joined, ...sortable };
}

const standard: Record<Culture, Standard> = {
  "en-US": standardFormats("M/d/yyyy", "dddd, MMMM d, yyyy", "h:mm tt", "h:mm:ss tt", "MMMM yyyy", "MMMM d"),
  invariant: standardFormats("MM/dd/yyyy", "dddd, dd MMMM yyyy", "HH:mm", "HH:mm:ss", "yyyy MMMM", "MMMM dd"),
};

/** A run of one field letter, such as `yyyy` or `.FFF`, or text that stands for itself. */
export type DateToken = { readonly field: string } | { readonly text: string };

export function dateTokens(format: string, culture: Culture): DateToken[] {
  const custom = format.length > 1 ? format : standard[culture][format || "G"];
  const invalid = (): Error => invalidValue(`"${format}" is not a valid date and time format`);
  if (custom === undefined) throw invalid();
  const pattern = /(\.?F+|K|([dfghHmMstyz])\2*)|'([^']*)'|"([^"]*)"|\\(.)|%|(['"\\])|(.)/gsu;
  return [...custom.matchAll(pattern)].map(([, field, , single, double, escaped, unclosed, plain]) => {
    if (unclosed || /f{8}/i.test(field ?? "")) throw invalid();
    return field ? { field } : { text: single ?? double ?? escaped ?? plain ?? "" };
  });
}

/** For each letter, the kernel's specifier by the length of the run. Longer runs take the last. */
const specifiers: Readonly<Record<string, readonly (string | undefined)[]>> = {
  d: ["%-d", "%d", "%a", "%A"],
  M: ["%-m", "%m", "%b", "%B"],
  y: ["%-y", "%y", "%Y"],
  H: ["%-H", "%H"],
  h: ["%-I", "%I"],
  m: ["%-M", "%M"],
  s: ["%-S", "%S"],
  t: [undefined, "%p"],
  f: [undefined, undefined, "%g", undefined, undefined, "%f", "%f0"],
  g: ["A.D."],
  K: [""],
  z: ["+0", "+00", "+00:00"],
};

/** The token in the language of the kernel's `strftime`, if it can be said there. */
export function specifierOf(token: DateToken): string | undefined {
  if ("text" in token) return token.text.replaceAll("%", "%%");
  const byLength = specifiers[token.field.charAt(0)] ?? [];
  if (token.field.startsWith("yyyyy")) throw notSupported(`the date format "${token.field}"`);
  return byLength[Math.min(token.field.length, byLength.length) - 1];
}

function computedField(moment: string, field: string): string {
  if (field === "t") return `left(strftime(${moment}, '%p'), 1)`;
  const digits = `left(strftime(${moment}, '%f0'), ${field.replace(".", "").length})`;
  if (field.startsWith("f")) return digits;
  return field.startsWith(".") ? `rtrim('.' || ${digits}, '.0')` : `rtrim(${digits}, '0')`;
}

/** Kernel SQL for `DateTime.ToString(format)` of a date or timestamp. Null stays null. */
export function formatDateTime(sql: string, format: string, culture: Culture = "en-US"): string {
  const tokens = dateTokens(format, culture);
  return once(`CAST(${sql} AS TIMESTAMP)`, (moment) => {
    const parts: string[] = [];
    let pending = "";
    const flush = (): void => {
      if (pending) parts.push(`strftime(${moment}, ${quoteText(pending)})`);
      pending = "";
    };
    for (const token of tokens) {
      const specifier = specifierOf(token);
      if (specifier !== undefined) pending += specifier;
      else if ("field" in token) {
        flush();
        parts.push(computedField(moment, token.field));
      }
    }
    flush();
    return parts.length > 0 ? `(${parts.join(" || ")})` : `left(strftime(${moment}, '%Y'), 0)`;
  });
}
