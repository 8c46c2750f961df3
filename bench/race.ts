export interface Timing {
  readonly name: string;
  readonly orreryMs: number;
  readonly peerMs: number;
  readonly remark?: string;
}

export function median(values: readonly number[]): number {
  return values.toSorted((a, b) => a - b)[values.length >> 1] ?? Number.NaN;
}

/** Median times of the two in turn, swapping who goes first, so that drift in the machine's speed hits both alike. */
export async function race(
  name: string,
  rounds: number,
  orrery: () => unknown,
  peer: () => unknown,
  prepare?: () => void,
): Promise<Timing> {
  const entrants = [orrery, peer].map((run) => ({ run, times: [] as number[] }));
  for (let round = 0; round < rounds; round++) {
    for (const { run, times } of round % 2 === 0 ? entrants : entrants.toReversed()) {
      prepare?.();
      const started = performance.now();
      await run();
      times.push(performance.now() - started);
    }
  }
  const [orreryMs = Number.NaN, peerMs = Number.NaN] = entrants.map(({ times }) => median(times));
  return { name, orreryMs, peerMs };
}

export function total(name: string, timings: readonly Timing[]): Timing {
  const sum = (key: "orreryMs" | "peerMs"): number => timings.reduce((ms, timing) => ms + timing[key], 0);
  return { name, orreryMs: sum("orreryMs"), peerMs: sum("peerMs") };
}

function printLine(name: string, cells: readonly string[], remark = ""): void {
  console.log(`${name.padEnd(44)}${cells.map((cell) => cell.padStart(11)).join("")}  ${remark}`.trimEnd());
}

export function printHeading(title: string, peer = "DuckDB"): void {
  console.log();
  printLine(title, ["Orrery ms", `${peer} ms`, "ratio"]);
}

export function printTiming({ name, orreryMs, peerMs, remark }: Timing): void {
  printLine(`  ${name}`, [orreryMs.toFixed(1), peerMs.toFixed(1), `${(orreryMs / peerMs).toFixed(2)}x`], remark);
}
