// One round of a mirror. All that must last is on the far side, so a runner may be killed at any time, or run twice.
import type { Input, JsonRouteName, Output } from "#lib/api/routes.ts";
import { keepHold, maxCommitBytes } from "#lib/client/backups.ts";
import type { Connection } from "#lib/client/connection.ts";
import { limitExceeded } from "#lib/errors/codes/compile.ts";
import { mirrorMismatch } from "#lib/errors/codes/mirror.ts";
import { OrreryError } from "#lib/errors/error.ts";
import { bytesOf, send, sendForJson } from "#lib/http/request.ts";
import { maxProblemLength, otherSource, type Part } from "#lib/mirror/api.ts";
import { describeTerms, type Scope } from "#lib/mirror/scope.ts";
import { type Copy, copyAll } from "../commands/fs/transfer.ts";
import { deltaOf, type Held, heldAfter, heldIn, lacking } from "./delta.ts";
import { Throttle } from "./throttle.ts";

export interface MirrorTerms {
  readonly name: string;
  readonly from: Scope;
  readonly to: Scope;
  readonly bytesPerSecond?: number | undefined;
  /** What the source's list calls the far side. By default, its URL. */
  readonly target?: string | undefined;
}

/** What one commit has changed. */
export interface Round {
  readonly files: number;
  readonly tables: number;
  readonly objects: number;
  readonly removed: number;
  readonly bytes: number;
}

interface Standing {
  readonly mark: string;
  readonly digest: string | undefined;
  readonly held: Held;
  readonly cursor?: string;
}

/** An interruption loses at most one part of each file under way. */
const partOf = { mostBytes: 32 * 2 ** 20, seconds: 2, mostInFile: 50_000 };
/** While nothing changes, the far side's log gets a record only this often. */
const reportMs = 5000;
const announceMs = 3_600_000;
const problemPatienceMs = 5000;

const sideNames = { source: "the source", far: "the far side" };
type Side = keyof typeof sideNames;

/** The two sides have the same errors, and often the same names for things. */
function blaming(side: Side): (error: unknown) => never {
  return (error) => {
    const isNamed = ({ message }: Error): boolean => Object.values(sideNames).some((name) => message.startsWith(name));
    if (error instanceof OrreryError && !isNamed(error)) error.message = `${sideNames[side]}: ${error.message}`;
    throw error;
  };
}

export class MirrorRunner {
  private readonly throttle: Throttle;
  private source: string | undefined;
  private standing: Standing | undefined;
  private announced = -Infinity;
  private reported = -Infinity;

  constructor(
    private readonly sides: Readonly<Record<Side, Connection>>,
    private readonly terms: MirrorTerms,
    private readonly signal: AbortSignal,
  ) {
    this.throttle = new Throttle(terms.bytesPerSecond ?? Infinity);
  }

  get isOpen(): boolean {
    return this.source !== undefined;
  }

  /** Undefined if nothing had changed. */
  async round(): Promise<Round | undefined> {
    const { name, from } = this.terms;
    if (!this.isOpen) await this.open();
    if (performance.now() - this.announced > announceMs) await this.announce();
    // The far side is read first and its mark is checked last, so that no commit can follow one of a later moment.
    const { mark, digest: shown, held, cursor: seen } = this.standing ?? (await this.look());
    this.standing = undefined;
    const began = performance.now();
    const ageMs = (): number => Math.ceil(performance.now() - began);
    const moment = await this.call("source", "showMirrorSource", { from, digest: shown, cursor: seen });
    const { contents, digest, cursor } = moment;
    if (moment.source !== this.source) throw mirrorMismatch(name, otherSource);
    if (!contents) {
      if (began - this.reported > reportMs) {
        await this.call("far", "reportMirror", { name, mark, ageMs: ageMs() });
        this.reported = began;
      }
      this.standing = { mark, digest, held, cursor };
      return undefined;
    }
    const next = heldAfter(contents);
    const [delta, parts] = [deltaOf(held, next, contents), lacking(held, next)];
    if (Buffer.byteLength(JSON.stringify(delta)) > maxCommitBytes)
      throw limitExceeded("the size of the names and tables in a mirror's commit", maxCommitBytes).hinting(
        "give the folders in it mirrors of their own",
      );
    if (parts.length > 0) await this.copy(parts, mark, moment.position);
    const commit = await this.call("far", "commitMirror", { name, mark, digest, ageMs: ageMs(), ...delta });
    this.standing = { mark: commit.mark, digest, held: next, cursor };
    this.reported = began;
    return {
      files: delta.entries.filter(({ kind }) => kind === "file").length,
      tables: delta.catalog.tables.length,
      objects: delta.catalog.objects.length,
      removed: Object.values(delta.removed).flat().length,
      bytes: parts.reduce((sum, { start, end }) => sum + end - start, 0),
    };
  }

  /** Tells the far side why it falls behind, if that can be reached. */
  async complain({ message }: Error): Promise<void> {
    this.reported = -Infinity;
    const report = { name: this.terms.name, problem: message.slice(0, maxProblemLength) };
    const signal = AbortSignal.timeout(problemPatienceMs);
    if (this.isOpen)
      await sendForJson(this.sides.far.request("reportMirror", report, { signal })).catch(() => undefined);
  }

  private call<Name extends JsonRouteName>(side: Side, name: Name, input: Input<Name>): Promise<Output<Name>> {
    return this.sides[side].call(name, input, { signal: this.signal }).catch(blaming(side));
  }

  /** Only once, so that a mirror which was stopped stays so. */
  private async open(): Promise<void> {
    const { name, from, to } = this.terms;
    this.sides.far.vc = (await this.call("far", "identify", {})).vc;
    const source = await this.announce();
    await this.call("far", "openMirror", { name, source, from, to });
    this.source = source;
  }

  private async announce(): Promise<string> {
    const { far } = this.sides;
    const { name, from, target = `${far.vc} at ${far.base}` } = this.terms;
    const { source } = await this.call("source", "announceMirror", { name, from, target });
    this.announced = performance.now();
    return source;
  }

  private async look(): Promise<Standing> {
    const { name } = this.terms;
    const copy = await this.call("far", "showMirrorCopy", { name });
    // It may have been stopped, and another mirror may have taken its name.
    if (copy.source !== this.source || describeTerms(copy) !== describeTerms(this.terms))
      throw mirrorMismatch(name, "is now another one");
    return { mark: copy.mark, digest: copy.digest, held: heldIn(copy) };
  }

  private async copy(files: readonly Part[], mark: string, position: number): Promise<void> {
    const release = keepHold(this.sides.source, await this.call("source", "holdMirrorSource", { position }));
    const copies = files.map((file) => this.copyOf(file, mark));
    await copyAll(copies, this.signal, { isQuiet: true }).finally(release);
  }

  private copyOf({ version, start: first, end: last }: Part, mark: string): Copy<void> {
    const { source, far } = this.sides;
    const { name, bytesPerSecond = Infinity } = this.terms;
    const usual = Math.min(partOf.mostBytes, partOf.seconds * bytesPerSecond);
    const step = Math.ceil(Math.max(usual, last / partOf.mostInFile));
    const relay = async (part: Part, signal: AbortSignal): Promise<void> => {
      const reading = source.request("readMirrorPart", part, { signal });
      const answer = await send(reading).catch(blaming("source"));
      const read = async function* (): AsyncIterable<Uint8Array> {
        try {
          yield* bytesOf(answer, reading);
        } catch (error) {
          blaming("source")(error);
        }
      };
      const writing = far.request("writeMirrorPart", { name, mark, ...part }, { signal });
      await sendForJson({ ...writing, bytes: this.throttle.pace(read(), signal) })
        .catch(blaming("far"))
        .finally(() => answer.destroy());
    };
    const run: Copy<void>["run"] = async (_, signal) => {
      for (let start = first; start < last; start += step)
        await far.persist(() => relay({ version, start, end: Math.min(start + step, last) }, signal), signal);
    };
    return { size: last - first, run };
  }
}
