// Intervals as the setting IntervalStyle has them, other than in PostgreSQL's usual style.

type Part = readonly [count: string, unit: string];

const isNegative = (count: string): boolean => count.startsWith("-");

/** Those that are not zero. */
function partsOf(months: number, days: number, micros: bigint): Part[] {
  const all: [number | bigint, string][] = [
    [Math.trunc(months / 12), "year"],
    [months % 12, "mon"],
    [days, "day"],
    [micros / 3_600_000_000n, "hour"],
    [(micros / 60_000_000n) % 60n, "min"],
    [Number(micros % 60_000_000n) / 1e6, "sec"],
  ];
  return all.filter(([count]) => Number(count) !== 0).map(([count, unit]) => [String(count), unit]);
}

function iso(parts: readonly Part[]): string {
  const among = (units: RegExp): string =>
    parts.map(([count, unit]) => (units.test(unit) ? count + unit.charAt(0).toUpperCase() : "")).join("");
  const clock = among(/hour|min|sec/);
  return parts.length === 0 ? "PT0S" : `P${among(/year|mon|day/)}${clock && `T${clock}`}`;
}

/** The first part's sign becomes `ago`. */
function verbose(parts: readonly Part[]): string {
  const ago = isNegative(parts[0]?.[0] ?? "");
  const words = parts.map(([count, unit]) => {
    const shown = !ago ? count : isNegative(count) ? count.slice(1) : `-${count}`;
    return `${shown} ${unit}${shown === "1" || (shown === "-1" && unit === "sec") ? "" : "s"}`;
  });
  return `@ ${words.join(" ") || "0"}${ago ? " ago" : ""}`;
}

export function styledInterval(months: string, days: string, micros: string, style: string): string {
  return (style === "iso_8601" ? iso : verbose)(partsOf(Number(months), Number(days), BigInt(micros)));
}
