// Where a stage's rows come from and go to, other than stages.
import type { StatementTrace } from "#lib/history/record.ts";
import type { JobOutput } from "#lib/plan/output.ts";
import type { FileScan } from "#lib/plan/scan.ts";
import { pathHref, tableHref } from "../data/links.ts";
import { counted, size } from "../ui/format.ts";

export interface Terminal {
  readonly name: string;
  readonly href?: string;
  readonly amount?: string;
}

/** The deepest folder that holds them all, with a slash at its end. */
function folderOf([first = "/", ...others]: readonly string[]): string {
  const above = (path: string): string => path.slice(0, path.lastIndexOf("/", path.length - 2) + 1);
  let folder = above(first);
  for (const path of others) while (!path.startsWith(folder) && folder.length > 1) folder = above(folder);
  return folder;
}

function sourceOf({ table, files }: FileScan): Terminal {
  const bytes = files
    .flatMap((file) => file.sections?.map(({ start, end }) => end - start) ?? file.size - (file.start ?? 0))
    .reduce((sum, each) => sum + each, 0);
  const amount = `${counted(files.length, "file")} · ${size(bytes)}`;
  if (table !== undefined) return { name: table, href: tableHref(table), amount };
  const [first, second] = files;
  if (!first) return { name: "no file", amount };
  if (first.path.startsWith("/.orrery/")) return { name: "a table's own files", amount };
  const path = second ? folderOf(files.map((file) => file.path)) : first.path;
  return { name: path, href: pathHref(path), amount };
}

function targetOf({ target }: JobOutput): Terminal | [] {
  if (target.kind === "count") return [];
  if (target.kind === "result") return { name: "the result" };
  if (target.kind === "postgres") return { name: [target.connection, target.schema, target.table].join(".") };
  if ("pattern" in target) return { name: target.pattern, href: pathHref(target.pattern.replace(/[^/]*\{.*$/s, "")) };
  const table =
    "name" in target && target.kind !== "folder" ? target.name : "table" in target ? target.table?.name : undefined;
  if (table !== undefined) return { name: table, href: tableHref(table) };
  return "path" in target ? { name: target.path, href: pathHref(target.path) } : [];
}

export function sourcesOf({ plan }: StatementTrace, stage: number): Terminal[] {
  return plan.stages[stage]?.inputs.flatMap((input) => (input.kind === "files" ? sourceOf(input.scan) : [])) ?? [];
}

export function targetsOf({ plan }: StatementTrace, stage: number): Terminal[] {
  const outputs =
    plan.stages[stage]?.steps.flatMap(({ into }) => (into.kind === "output" && plan.outputs[into.output]) || []) ?? [];
  return distinct(outputs.flatMap(targetOf));
}

export function distinct(terminals: readonly Terminal[]): Terminal[] {
  return [...new Map(terminals.map((each) => [JSON.stringify(each), each])).values()];
}
