// Brings an attempt's shuffle input and its stage's resources to its worker.
import { join } from "node:path";
import pMap from "p-map";
import type { RunOrder, Shared, ShuffleRequest, Spread } from "#lib/cluster/worker-api.ts";
import { present } from "#lib/errors/assert.ts";
import { cancelled } from "#lib/errors/codes/evaluation.ts";
import { isUnavailable } from "#lib/http/request.ts";
import type { AttemptId, Span } from "#lib/plan/attempt.ts";
import type { Stage } from "#lib/plan/job-plan.ts";
import { contentKey } from "#lib/volume/cache.ts";
import type { FileVersion } from "#lib/volume/volume.ts";
import { areWhole, partitionsRead, type ShuffleFile } from "../shuffle.ts";
import type { Copies } from "./copies.ts";
import { areSound, type CheckedFile } from "./local-files.ts";
import { concurrentPeers, Peer } from "./peer.ts";

export interface PullSite extends Pick<RunOrder, "task" | "peers" | "spreads"> {
  readonly token: string;
  /** Exists, and is removed after the attempt. */
  readonly folder: string;
  readonly signal: AbortSignal;
  readonly copies: Copies;
  held(attempt: AttemptId, partitions: Span | undefined): readonly CheckedFile[] | undefined;
}

export class InputPull {
  /** Some producer's worker did not answer. */
  unreachable = false;
  private readonly found = new Map<string, readonly ShuffleFile[]>();
  private readonly resources = new Map<string, string>();
  private names = 0;

  constructor(private readonly site: PullSite) {}

  /** Undefined for a producer whose output is gone, damaged or out of reach. */
  filesOf(input: number, producer: AttemptId): readonly ShuffleFile[] | undefined {
    const files = this.found.get(`${input} ${producer}`);
    return files && areWhole(files) ? files : undefined;
  }

  /** Undefined for a file that is not among the stage's resources. */
  pathOf(file: FileVersion): string | undefined {
    return this.resources.get(contentKey(file));
  }

  async run({ inputs, resources }: Stage): Promise<void> {
    const { task, peers, spreads = [] } = this.site;
    const urls = new Map(peers.flatMap(({ url, attempts }) => attempts.map((attempt) => [attempt, url])));
    const spreadOf = (input: number | undefined): Spread | undefined => spreads.find((each) => each.input === input);
    const pulls = inputs.flatMap((stageInput, input) => {
      const [partitions, spread] = [partitionsRead(task, stageInput), spreadOf(input)];
      const byPeer = new Map<string | undefined, AttemptId[]>();
      for (const producer of present(task.producers[input])) {
        // Of an input that spreads, all that is not here comes at once.
        const url = urls.has(producer) && spread ? "" : urls.get(producer);
        if (!byPeer.get(url)?.push(producer)) byPeer.set(url, [producer]);
      }
      return [...byPeer].map(([url, attempts]) => (): Promise<void> => {
        const request = { attempts, partitions };
        if (url === undefined) return this.checkLocal(input, request);
        return spread ? this.pullShared(spread, input, request) : this.pullFrom(url, input, request);
      });
    });
    // Each vertex begins elsewhere, so that they do not all call on one peer at once.
    pulls.push(...pulls.splice(0, task.vertex % (pulls.length || 1)));
    if (resources) pulls.push(() => this.pullResources(resources, spreadOf(undefined)));
    // All must have stopped writing before the folder can go.
    await pMap(pulls, (pull) => pull(), { concurrency: concurrentPeers, stopOnError: false }).catch(
      (error: AggregateError) => Promise.reject(error.errors[0]),
    );
  }

  private async checkLocal(input: number, { attempts, partitions }: ShuffleRequest): Promise<void> {
    for (const attempt of attempts) {
      const files = this.site.held(attempt, partitions);
      if (files && (await areSound(files))) this.found.set(`${input} ${attempt}`, files);
    }
  }

  private async pullFrom(url: string, input: number, request: ShuffleRequest): Promise<void> {
    const { token, signal, folder } = this.site;
    const landing = { newPath: () => join(folder, `pulled-${this.names++}.parquet`) };
    try {
      for await (const { at, files } of new Peer(url, token, signal).shuffleOutput(request, landing)) {
        this.found.set(`${input} ${request.attempts[at]}`, files);
      }
    } catch (error) {
      if (!isUnavailable(error)) throw error;
      this.unreachable = true;
    }
  }

  private async pullShared(spread: Spread, input: number, request: ShuffleRequest): Promise<void> {
    for (const [at, files] of (await this.copiesOf({ kind: "shuffle", ...request }, spread)).entries()) {
      if (files) this.found.set(`${input} ${request.attempts[at]}`, files);
    }
  }

  private async pullResources(files: FileVersion[], spread: Spread | undefined): Promise<void> {
    for (const [at, copy] of (await this.copiesOf({ kind: "files", files }, spread)).entries()) {
      this.resources.set(contentKey(present(files[at])), present(copy?.[0], "the copy of a resource").path);
    }
  }

  /** A stopped attempt only stops waiting, since others may want the same. */
  private async copiesOf(shared: Shared, spread: Spread | undefined): Promise<ReturnType<Copies["find"]>> {
    const { copies, peers, token, signal } = this.site;
    const { relays = [], bytes = 0 } = spread ?? {};
    await copies.verify(shared);
    const isReached = await new Promise<boolean>((resolve, reject) => {
      if (signal.aborted) throw cancelled();
      signal.addEventListener("abort", () => reject(cancelled()));
      copies.gather({ shared, relays, bytes, origins: peers }, token).then(resolve, reject);
    });
    this.unreachable ||= !isReached;
    return copies.find(shared);
  }
}
