import { isDeepStrictEqual } from "node:util";
import DataLoader from "dataloader";
import { type CatalogSnapshot, catalogOf } from "#lib/catalog/editor.ts";
import type { MetadataApi, MetadataClient } from "#lib/cluster/metadata-api.ts";
import { present } from "#lib/errors/assert.ts";
import type { OutputOf } from "#lib/http/rpc.ts";
import type { FileInfo } from "#lib/volume/files.ts";
import { normalizePath } from "#lib/volume/path.ts";
import type { Entry } from "#lib/volume/volume.ts";

export interface KnownCatalog extends CatalogSnapshot {
  readonly vc: string;
  readonly id: string;
}

/** `stat /a/b` or `list /a`. A stat is answered by one entry or none. */
type Question = `${"stat" | "list"} ${string}`;

export function entryOf({ kind, path, size, version, modified }: FileInfo): Entry {
  return kind === "folder"
    ? { kind, path }
    : { kind, path, size, version: present(version, "a file's version"), modified };
}

/** The catalog and the files as one compilation sees them. A question that is asked again gets the same answer. */
export class Snapshot {
  private answers = new Map<Question, Entry[]>();
  private revisions = new Set<number>();
  private readonly loader = new DataLoader((questions: readonly Question[]) => this.answer(questions), {
    cache: false,
  });

  private constructor(
    private readonly metadata: MetadataClient,
    private readonly signal: AbortSignal,
    public catalog: KnownCatalog,
  ) {}

  /** Fails for a token that may not read. `known` saves fetching the tables again. */
  static async take(metadata: MetadataClient, known: KnownCatalog | undefined, signal: AbortSignal): Promise<Snapshot> {
    let reply = await metadata.lookUp({ stat: [], list: [], knownCatalog: known?.id }, { signal });
    if (!reply.tables && reply.vc !== known?.vc) reply = await metadata.lookUp({ stat: [], list: [] }, { signal });
    const snapshot = new Snapshot(metadata, signal, knownFrom(reply, known));
    snapshot.revisions.add(reply.revision);
    return snapshot;
  }

  async stat(path: string): Promise<Entry | undefined> {
    return (await this.ask(`stat ${normalizePath(path)}`))[0];
  }

  async list(folder: string): Promise<Entry[]> {
    return [...(await this.ask(`list ${normalizePath(folder)}`))];
  }

  /** Whether all answers so far held at one moment. If not, they are replaced by ones that did. */
  async confirm(): Promise<boolean> {
    if (this.revisions.size === 1) return true;
    const { reply, answers } = await this.lookUp([...this.answers.keys()]);
    const stands = reply.catalog === this.catalog.id && isDeepStrictEqual(answers, this.answers);
    this.answers = answers;
    this.revisions = new Set([reply.revision]);
    this.catalog = knownFrom(reply, this.catalog);
    return stands;
  }

  private async ask(question: Question): Promise<Entry[]> {
    return this.answers.get(question) ?? this.loader.load(question);
  }

  private async answer(questions: readonly Question[]): Promise<Entry[][]> {
    const { reply, answers } = await this.lookUp([...new Set(questions)]);
    this.revisions.add(reply.revision);
    for (const [question, entries] of answers) if (!this.answers.has(question)) this.answers.set(question, entries);
    return questions.map((question) => present(this.answers.get(question)));
  }

  private async lookUp(questions: readonly Question[]): Promise<{ reply: Reply; answers: Map<Question, Entry[]> }> {
    const pathsTo = (verb: string): string[] =>
      questions.filter((question) => question.startsWith(verb)).map((question) => question.slice(verb.length + 1));
    const [stat, list] = [pathsTo("stat"), pathsTo("list")];
    const reply = await this.metadata.lookUp({ stat, list, knownCatalog: this.catalog.id }, { signal: this.signal });
    const answers = new Map<Question, Entry[]>();
    for (const [at, info] of reply.stat.entries()) answers.set(`stat ${stat[at]}`, info ? [entryOf(info)] : []);
    for (const [at, infos] of reply.list.entries()) answers.set(`list ${list[at]}`, infos.map(entryOf));
    return { reply, answers };
  }
}

type Reply = OutputOf<MetadataApi["lookUp"]>;

function knownFrom(
  { vc, catalog, tables, objects, trash, pending }: Reply,
  known: KnownCatalog | undefined,
): KnownCatalog {
  if (!tables) return present(known, "the catalog");
  return { vc, id: catalog, ...catalogOf(tables, objects, trash, pending) };
}
