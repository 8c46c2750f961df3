// The modules and resources that a job has named so far.
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { posix } from "node:path";
import { ambiguousName, duplicateName, limitExceeded } from "#lib/errors/codes/compile.ts";
import { fileNotFound } from "#lib/errors/codes/data.ts";
import { badModule } from "#lib/errors/codes/user-code.ts";
import type { Source } from "#lib/errors/source.ts";
import { isPackage, readPackage, type Signature } from "#lib/user-code/package.ts";
import type { JobCode } from "#lib/user-code/plan.ts";
import { normalizePath } from "#lib/volume/path.ts";
import type { FileVersion, VolumeReader } from "#lib/volume/volume.ts";
import type { Name } from "../syntax/ast.ts";
import type { Token } from "../syntax/lexer.ts";
import { inlineName, inlineSource } from "./inline.ts";

export interface UserExport extends Signature {
  /** The digest of its package. */
  readonly module: string;
}

const maxSourceBytes = 8 * 2 ** 20;

export class JobModules {
  private readonly added = new Set<string>();
  /** By their names in lower case. */
  private readonly exports = new Map<string, UserExport[]>();

  constructor(
    private readonly script: Source,
    private readonly volume: VolumeReader,
    readonly resourceFiles: FileVersion[] = [],
    private readonly packages = new Map<string, string>(),
    private readonly resources: JobCode["resources"] = [],
  ) {}

  /** For a view or routine of the same job, which sees only the modules that it names itself. */
  forScript(script: Source): JobModules {
    return new JobModules(script, this.volume, this.resourceFiles, this.packages, this.resources);
  }

  async readScript(written: string): Promise<Source> {
    const path = posix.normalize(written);
    const beside = await this.read(path);
    const name = beside === undefined && !written.startsWith(".") ? normalizePath(path) : path;
    const text = beside ?? (await this.read(name));
    if (text === undefined) throw this.missing(name);
    const isStored = this.script.name.startsWith("/") && !name.startsWith("/") && !this.script.files?.[name];
    return { name: isStored ? posix.join(posix.dirname(this.script.name), name) : name, text };
  }

  get names(): string[] {
    return [...this.exports.values()].flat().map(({ name }) => name);
  }

  get code(): JobCode {
    return { modules: Object.fromEntries(this.packages), resources: this.resources };
  }

  find({ text, exact, span }: Name): UserExport | undefined {
    const alike = this.exports.get(text.toLowerCase()) ?? [];
    const spelled = alike.filter(({ name }) => name === text);
    const [found, other] = spelled.length > 0 || exact ? spelled : alike;
    if (other) throw ambiguousName("function", text).at(span).hinting("several modules export it");
    return found;
  }

  add(packaged: string, name: string): void {
    const module = createHash("sha1").update(packaged).digest("hex");
    if (this.added.has(module)) return;
    this.added.add(module);
    this.packages.set(module, packaged);
    for (const signature of readPackage(packaged, name).signatures) {
      const key = signature.name.toLowerCase();
      this.exports.set(key, [...(this.exports.get(key) ?? []), { ...signature, module }]);
    }
  }

  async packageInline(block: Pick<Token, "text" | "start">): Promise<string> {
    const given = await this.read(inlineName(block), false);
    return given ?? this.bundle(inlineSource(this.script, block), posix.dirname(this.script.name));
  }

  async packageFile(path: string): Promise<string> {
    const name = posix.normalize(path);
    const text = await this.read(name);
    if (text === undefined) throw this.missing(name);
    return isPackage(text) ? text : this.bundle({ name, text }, ".");
  }

  async addResource(written: string): Promise<void> {
    const [path, name] = [posix.normalize(written), posix.basename(written)];
    // As for any other path of a script, the leading slash may be left out.
    const found = (await this.locate(path)) ?? (written.startsWith(".") ? undefined : await this.locate(`/${path}`));
    if (found === undefined) throw this.missing(written.startsWith(".") ? path : normalizePath(path));
    const resource = typeof found === "string" ? { name, text: found } : { name, path: found.path };
    const earlier = this.resources.find((each) => each.name === name);
    if (earlier && JSON.stringify(earlier) !== JSON.stringify(resource)) throw duplicateName("resource", name);
    if (earlier) return;
    this.resources.push(resource);
    if (typeof found !== "string") this.resourceFiles.push(found);
  }

  /** Imports go by the names of the job's files, which start at the script's `folder`. */
  private async bundle(source: Source, folder: string): Promise<string> {
    const read = (path: string): Promise<string | undefined> =>
      this.read(folder === "." ? path : posix.relative(folder, path));
    return (await import("./bundle.ts")).bundleModule(source, { read });
  }

  private missing(path: string): Error {
    if (path.startsWith("/")) return fileNotFound(this.volume.describe(path));
    return badModule(`there is no file "${path}" in the job`).hinting(
      "the command sends what a script names; a ScopeJob or a request lists it under `files`",
    );
  }

  /** A text that came with the job, or else a file of the store: beside the script, if that is one too. */
  private async locate(path: string, searchesStore = true): Promise<string | FileVersion | undefined> {
    const { name, files = {} } = this.script;
    const key = [path, `./${path}`].find((each) => Object.hasOwn(files, each));
    const given = key === undefined ? undefined : files[key];
    if (typeof given === "string") return given;
    const stored = given?.path ?? (path.startsWith("/") ? path : posix.join(posix.dirname(name), path));
    if (!given && !(searchesStore && stored.startsWith("/"))) return undefined;
    const entry = await this.volume.stat(normalizePath(stored));
    if (entry?.kind === "file") return { path: entry.path, size: entry.size, version: entry.version };
    if (given) throw fileNotFound(this.volume.describe(normalizePath(stored)));
    return undefined;
  }

  private async read(path: string, searchesStore = true): Promise<string | undefined> {
    const found = await this.locate(path, searchesStore);
    if (typeof found !== "object") return found;
    if (found.size > maxSourceBytes) throw limitExceeded(`the size of ${path}`, maxSourceBytes);
    const local = await this.volume.localPath(found);
    await this.volume.fetch(found, [{ start: 0, end: found.size }]);
    return new TextDecoder().decode(readFileSync(local));
  }
}
