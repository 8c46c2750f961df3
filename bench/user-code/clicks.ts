// The code that Orrery and its peers run.

export function section(url: string): string {
  const start = url.indexOf("/", url.indexOf("//") + 2) + 1;
  return url.slice(start, url.indexOf("/", start)).toUpperCase();
}

export function* Visits(rows: Iterable<{ at: Date }>, options: { gapMinutes: number }): Iterable<object> {
  let [start, last, clicks] = [new Date(0), 0, 0];
  for (const { at } of rows) {
    if (clicks > 0 && at.getTime() - last > options.gapMinutes * 60_000) {
      yield { start, clicks };
      clicks = 0;
    }
    if (clicks++ === 0) start = at;
    last = at.getTime();
  }
  yield { start, clicks };
}
