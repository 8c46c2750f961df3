// The user's own files, taken out of their packages' source maps, where a debugger shows them and the user may mend them.
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join, posix } from "node:path";
import { pathToFileURL } from "node:url";
import { isDeepStrictEqual } from "node:util";
import { present } from "#lib/errors/assert.ts";
import { badModule } from "#lib/errors/codes/user-code.ts";
import type { JobPlan } from "#lib/plan/job-plan.ts";
import { packageText, readPackage } from "#lib/user-code/package.ts";

interface SourceMap {
  readonly sources: readonly string[];
  /** Null for a library's. */
  readonly sourcesContent: readonly (string | null)[];
}

export interface SourceFile {
  /** What the job's messages called it. */
  readonly name: string;
  readonly path: string;
  readonly text: string;
}

const mapOf = (packaged: string): SourceMap => JSON.parse(readPackage(packaged, "a module").sourceMap);

/** Paths that lie to each other as the names do, so that imports still resolve, and that never lead upwards. */
function pathsFor(names: readonly string[]): string[] {
  const depth = Math.max(0, ...names.map((name) => name.split("/").filter((step) => step === "..").length));
  const steps = names.map((name) => posix.resolve("/", "up/".repeat(depth), name).split("/").filter(Boolean));
  const isCommon = (at: number): boolean => steps.every((own) => at < own.length - 1 && own[at] === steps[0]?.[at]);
  let common = 0;
  while (steps.length > 0 && isCommon(common)) common++;
  return steps.map((own) =>
    own
      .slice(common)
      .join("/")
      .replace(/[\\\0]/g, "_"),
  );
}

/** By module. Its own file comes first, since a bundle begins with its exports. */
export function sourcesOf(folder: string, { code }: JobPlan): Map<string, SourceFile[]> {
  const modules = Object.entries(code?.modules ?? {});
  const filesOf = (packaged: string, index: number): SourceFile[] => {
    const { sources, sourcesContent } = mapOf(packaged);
    const own = sources.flatMap((name, at) => {
      const text = sourcesContent[at];
      return typeof text === "string" ? [{ name, text }] : [];
    });
    const paths = pathsFor(own.map(({ name }) => name));
    const home = join(folder, "src", modules.length > 1 ? String(index + 1) : "");
    // Code between #TS and #ENDTS has its script's name, and keeps its lines.
    const ending = (name: string): string => (/\.(?:[cm]?[jt]s|json)$/.test(name) ? "" : ".ts");
    return own.map((file, at) => ({ ...file, path: join(home, present(paths[at]) + ending(file.name)) }));
  };
  return new Map(modules.map(([digest, packaged], index) => [digest, filesOf(packaged, index)]));
}

export function writeSources(folder: string, plan: JobPlan): void {
  for (const { path, text } of [...sourcesOf(folder, plan).values()].flat()) {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, text);
  }
}

function renamed(packaged: string, nameOf: (source: string) => string): string {
  const map = mapOf(packaged);
  const sourceMap = JSON.stringify({ ...map, sources: map.sources.map(nameOf) });
  return packageText({ ...readPackage(packaged, "a module"), sourceMap });
}

async function repackaged(old: string, entry: SourceFile): Promise<string> {
  const packaged = await (await import("#services/compiler/modules/local-files.ts")).packageLocalFile(entry.path);
  const exported = readPackage(packaged, entry.path).signatures;
  const lost = readPackage(old, entry.name).signatures.find(
    (was) => !exported.some((now) => isDeepStrictEqual(now, was)),
  );
  if (!lost) return packaged;
  throw badModule(`${entry.path} no longer exports ${lost.name} with the types that the plan was made for`).hinting(
    "such a change needs the job compiled again",
  );
}

/** The plan with the folder's code in it. Its source maps name the folder's files by URL, for a debugger. */
export async function withLocalCode(folder: string, plan: JobPlan): Promise<{ plan: JobPlan; edited: string[] }> {
  const [modules, edited] = [{ ...plan.code?.modules }, [] as string[]];
  for (const [digest, files] of sourcesOf(folder, plan)) {
    const changed = files.filter(({ path, text }) => existsSync(path) && readFileSync(path, "utf8") !== text);
    const old = present(modules[digest]);
    const packaged = changed.length > 0 ? await repackaged(old, present(files[0])) : old;
    const pathOf = (source: string): string =>
      changed.length > 0 ? source : (files.find(({ name }) => name === source)?.path ?? join(folder, source));
    modules[digest] = renamed(packaged, (source) => pathToFileURL(pathOf(source)).href);
    edited.push(...changed.map(({ path }) => path));
  }
  return { plan: { ...plan, code: plan.code && { ...plan.code, modules } }, edited };
}
