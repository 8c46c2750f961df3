// What is kept at hand of each job, so that a search reads no record.
import { posix } from "node:path";
import type { JobInfo } from "../cluster/job.ts";
import { filesScannedBy } from "../plan/commit.ts";
import type { JobPlan } from "../plan/job-plan.ts";
import type { HistoryPage, HistoryQuery, JobEntry, Touched } from "./record.ts";

export interface IndexLine extends Touched {
  readonly entry: JobEntry;
  /** The different words of its script, in lower case. */
  readonly words: string;
}

const excerptLength = 160;
const maxWordsLength = 4096;
const maxSearchedLength = 2 ** 16;
const maxTouched = 200;
const usualLimit = 100;
const tablePrefix = "table:";

/** A slice alone would keep the whole of its text in memory. */
const startOf = (text: string, length: number): string => Buffer.from(text.slice(0, length)).toString();

export function indexLineOf(job: JobInfo, script: string, { read, wrote }: Touched): IndexLine {
  const { stages, outputs, error, ...rest } = job;
  const words = script.trimStart().slice(0, maxSearchedLength).split(/\s+/);
  const brief = error && { ...error, message: startOf(error.message, 1000), place: error.place && { ...error.place } };
  if (brief?.place) brief.place.lineText = startOf(brief.place.lineText, 1000);
  return {
    entry: { ...rest, error: brief, excerpt: startOf(words.slice(0, 80).join(" ").trimEnd(), excerptLength) },
    words: startOf([...new Set(words)].join(" ").toLowerCase(), maxWordsLength),
    read,
    wrote: shortened([...wrote, ...outputs]),
  };
}

/** Too many paths give way to their folders, which end in a slash. Tables come first, and stay. */
function shortened(names: readonly string[]): string[] {
  const tables = [...new Set(names.filter((name) => name.startsWith(tablePrefix)))].slice(0, maxTouched);
  let paths = new Set(names.filter((name) => !name.startsWith(tablePrefix)).map((name) => posix.join("/", name)));
  const depthOf = (path: string): number => path.replace(/\/$/, "").split("/").length;
  while (paths.size > maxTouched) {
    const deepest = [...paths].reduce((most, path) => Math.max(most, depthOf(path)), 0);
    paths = new Set([...paths].map((path) => (depthOf(path) < deepest ? path : posix.join(path, "../"))));
  }
  return [...tables, ...paths];
}

export function joinTouched(...all: readonly Touched[]): Touched {
  return { read: shortened(all.flatMap(({ read }) => read)), wrote: shortened(all.flatMap(({ wrote }) => wrote)) };
}

/** The files that it has written are known only from its commit. */
export function touchedBy(plan: JobPlan, isCommitted: boolean): Touched {
  const isUsers = (path: string): boolean => !path.startsWith("/.orrery/");
  const paths = plan.stages.flatMap((stage) => [...filesScannedBy(stage), ...(stage.resources ?? [])]);
  const read = plan.stages.flatMap(({ inputs }) =>
    inputs.flatMap((each) => (each.kind === "files" && each.scan.table) || []),
  );
  const written = plan.outputs.flatMap(({ target }) => {
    if (target.kind === "folder") return target.table?.name ?? [];
    return target.kind === "table" || target.kind === "removal" ? target.name : [];
  });
  return joinTouched({
    read: [...read.map((name) => tablePrefix + name), ...paths.map(({ path }) => path).filter(isUsers)],
    wrote: isCommitted ? written.map((name) => tablePrefix + name) : [],
  });
}

function touches(wanted: string | undefined): (names: readonly string[]) => boolean {
  if (!wanted) return () => true;
  if (wanted.startsWith(tablePrefix)) {
    const table = wanted.replace(/^table:(?:master\.dbo\.|public\.)/, tablePrefix);
    return (names) => names.includes(table);
  }
  const folder = posix.join("/", wanted, "/");
  const path = folder.slice(0, -1);
  return (names) =>
    names.some((name) => name === path || name.startsWith(folder) || (name.endsWith("/") && folder.startsWith(name)));
}

export function searchIndex(lines: Iterable<IndexLine>, query: HistoryQuery): HistoryPage {
  const { search = "", state, offset = 0, limit = usualLimit } = query;
  const terms = [...new Set(search.toLowerCase().split(/\s+/).filter(Boolean))];
  const [hasRead, hasWritten] = [touches(query.read), touches(query.wrote)];
  const hasTerms = ({ entry: { id, name, key = "", resource, error }, words }: IndexLine): boolean => {
    const about = [id, name, key, resource?.name, error?.code, error?.message].join(" ").toLowerCase();
    return terms.every((term) => about.includes(term) || words.includes(term));
  };
  const found: JobEntry[] = [];
  for (const line of lines) {
    if (line.entry.state !== (state ?? line.entry.state) || !hasRead(line.read) || !hasWritten(line.wrote)) continue;
    if (terms.length === 0 || hasTerms(line)) found.push(line.entry);
  }
  found.reverse().sort((a, b) => b.submitted - a.submitted);
  return { total: found.length, jobs: found.slice(offset, offset + limit) };
}
