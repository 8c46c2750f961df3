import bytes from "bytes";

export function counted(count: number, noun: string, plural = `${noun}s`): string {
  // The locale's own formatter takes longer to load than a small job takes to run.
  return `${String(Math.round(count)).replace(/\B(?=(\d{3})+$)/g, ",")} ${Math.round(count) === 1 ? noun : plural}`;
}

export function size(count: number): string {
  return bytes.format(Math.round(count), { decimalPlaces: 1, unitSeparator: " " }) ?? "unknown size";
}
