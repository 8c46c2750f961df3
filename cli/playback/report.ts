// What playback finds, and how it is told.
import type { Failure } from "#lib/errors/error.ts";
import { counted } from "#lib/text/amounts.ts";
import type { Difference } from "./compare.ts";

/** The worst comes first. `agrees` is a match with the recorded plan run again, where the original rows are gone. */
export const verdicts = [
  "failed",
  "changed",
  "inputs-changed",
  "unrepeatable",
  "not-compared",
  "agrees",
  "same",
] as const;
export type Verdict = (typeof verdicts)[number];

export interface OutputReport {
  readonly name: string;
  readonly verdict: Verdict;
  readonly baseline?: "original" | "digest" | "recorded-plan" | "row-count";
  readonly reason?: string;
  readonly difference?: Difference;
}

export interface StatementReport {
  readonly index: number;
  readonly planDiff: readonly string[];
  readonly outputs: readonly OutputReport[];
  readonly ms: number;
  /** Unset where no time was taken on a like machine. */
  readonly baselineMs?: number | undefined;
  readonly slower: boolean;
}

export interface JobPlayback {
  readonly id: string;
  readonly name: string;
  readonly verdict: Verdict;
  readonly reason?: string | undefined;
  readonly error?: Failure | undefined;
  readonly statements: readonly StatementReport[];
  /** The folder with its outputs. */
  readonly kept?: string | undefined;
}

export function worstOf(found: readonly Verdict[]): Verdict {
  return verdicts.find((verdict) => found.includes(verdict)) ?? "not-compared";
}

const baselineNames = {
  original: "the original",
  digest: "the digest in its record",
  "recorded-plan": "its recorded plan, run again here",
  "row-count": "the count in its record",
};

function outputLines({ name, verdict, baseline, reason, difference }: OutputReport): string[] {
  const against = baseline ? `, against ${baselineNames[baseline]}` : "";
  const head = `${name}: ${verdict}${against}${reason ? `: ${reason}` : ""}`;
  if (!difference) return [head];
  const { missing, extra, missingRows, extraRows } = difference;
  return [
    head,
    `  ${counted(missing, "row")} only before, ${counted(extra, "row")} only now`,
    ...missingRows.map((row) => `  - ${row}`),
    ...extraRows.map((row) => `  + ${row}`),
  ];
}

const seconds = (ms: number): string => `${(ms / 1000).toFixed(2)} s`;

function statementLines({ planDiff, outputs, ms, baselineMs = 0, slower }: StatementReport): string[] {
  return [
    ...outputs.filter(({ verdict }) => verdict !== "same").flatMap(outputLines),
    ...(planDiff.length > 0 ? ["the plan has changed:", ...planDiff.map((line) => `  ${line}`)] : []),
    ...(slower ? [`slower: ${seconds(ms)}, and before ${seconds(baselineMs)}`] : []),
  ];
}

export function jobLines({ id, name, verdict, reason, error, statements, kept }: JobPlayback): string[] {
  const place = error?.place ? `${error.place.file}:${error.place.line}:${error.place.column}: ` : "";
  const details = [
    ...(reason ? [reason] : []),
    ...statements.flatMap((each) =>
      statementLines(each).map((line) =>
        statements.length > 1 && !line.startsWith(" ") ? `statement ${each.index + 1}, ${line}` : line,
      ),
    ),
    ...(error ? [`${place}error ${error.code}: ${error.message}`] : []),
    ...(kept ? [`its outputs are in ${kept}`] : []),
  ];
  return [`${verdict.padEnd(14)}  ${id}  ${name}`, ...details.map((line) => `    ${line}`)];
}

export function summaryOf(jobs: readonly JobPlayback[]): Record<Verdict | "plansChanged" | "slower", number> {
  const having = (test: (each: StatementReport) => boolean): number =>
    jobs.filter(({ statements }) => statements.some(test)).length;
  const counts = verdicts.map((verdict) => [verdict, jobs.filter((job) => job.verdict === verdict).length]);
  return {
    ...Object.fromEntries(counts),
    plansChanged: having(({ planDiff }) => planDiff.length > 0),
    slower: having(({ slower }) => slower),
  };
}

export function summaryLine(jobs: readonly JobPlayback[]): string {
  const summary = summaryOf(jobs);
  const counts = verdicts.filter((verdict) => summary[verdict] > 0).map((verdict) => `${summary[verdict]} ${verdict}`);
  return `${counted(jobs.length, "job")}: ${counts.join(", ")}; ${counted(summary.plansChanged, "changed plan")}, ${summary.slower} slower`;
}
