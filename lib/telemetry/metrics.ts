// Shorthands for prom-client. Every label has few values: never a job's id, a path or anything else that a user chose.
import { Counter, Gauge } from "prom-client";

/** From a millisecond to a minute. */
export const secondsBuckets = [0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60];

/** A gauge that is read at each scrape. It is left out while `read` knows nothing. */
export function watch(name: string, help: string, read: () => number | boolean | undefined): void {
  new Gauge({
    name,
    help,
    collect() {
      const value = read();
      if (value === undefined) this.remove();
      else this.set(Number(value));
    },
  });
}

type Sample = readonly [labels: Record<string, string>, value: number];

/** A gauge with labels that is read at each scrape. Samples with equal labels add up. */
export function gaugeOf(name: string, help: string, labelNames: string[], samples: () => Iterable<Sample>): void {
  new Gauge({
    name,
    help,
    labelNames,
    collect() {
      this.reset();
      for (const [labels, value] of samples()) this.inc(labels, value);
    },
  });
}

/** The same, with a value for each value of a label. */
export function watchBy(
  label: string,
  name: string,
  help: string,
  read: () => Iterable<readonly [string | number, number | boolean]> | undefined,
): void {
  gaugeOf(name, help, [label], () =>
    Array.from(read() ?? [], ([key, value]) => [{ [label]: `${key}` }, Number(value)]),
  );
}

/** A counter that starts at 0 for each of these values. Prometheus misses the first rise of one that does not. */
export function countBy<Value extends string>(
  label: string,
  values: readonly Value[],
  name: string,
  help: string,
): (value: Value, amount?: number) => void {
  const counter = new Counter({ name, help, labelNames: [label] });
  const count = (value: Value, amount = 1): void => counter.inc({ [label]: value }, amount);
  for (const value of values) count(value, 0);
  return count;
}
