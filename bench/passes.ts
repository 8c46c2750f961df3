// Passes over a suite's queries that are too long, or too dependent on what came before, to be raced in turns.
import { present } from "#lib/errors/assert.ts";
import { agreement, type Rows } from "./answers.ts";
import { printHeading, printTiming, type Timing, total } from "./race.ts";
import type { Query } from "./suite.ts";

export type Pass = ReadonlyMap<string, { readonly ms: number; readonly rows: Rows }>;

export async function timed<T>(work: () => Promise<T>): Promise<{ ms: number; value: T }> {
  const started = performance.now();
  const value = await work();
  return { ms: performance.now() - started, value };
}

export async function passOver(queries: readonly Query[], ask: (sql: string) => Promise<Rows>): Promise<Pass> {
  const pass = new Map<string, { ms: number; rows: Rows }>();
  for (const { name, sql } of queries) {
    const { ms, value } = await timed(() => ask(sql));
    pass.set(name, { ms, rows: value });
  }
  return pass;
}

export function checked(pass: Pass, expected: Pass): Pass {
  for (const [name, { rows }] of pass)
    if (agreement(rows, present(expected.get(name)).rows) === "DIFFERENT")
      throw new Error(`the answers to ${name} differ`);
  return pass;
}

/** The total, and the query with the worst ratio. */
export function printPasses(title: string, own: Pass, peerName: string, peer: Pass): void {
  const timings = [...peer].map(
    ([name, { ms }]): Timing => ({ name, orreryMs: present(own.get(name)).ms, peerMs: ms }),
  );
  const [worst] = timings.toSorted((a, b) => b.orreryMs / b.peerMs - a.orreryMs / a.peerMs);
  printHeading(title, peerName);
  printTiming(total(`total of ${timings.length}`, timings));
  if (worst) printTiming({ ...worst, name: `the worst, ${worst.name}` });
}
