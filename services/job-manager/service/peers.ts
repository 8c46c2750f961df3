// Where the output lies that a vertex reads. All vertices of a stage share their lists of producers, and so this work.
import type { RunOrder } from "#lib/cluster/worker-api.ts";
import type { AttemptId, VertexTask } from "#lib/plan/attempt.ts";
import type { LiveWorker } from "./roster.ts";

interface Sources {
  readonly lost: AttemptId[];
  readonly peers: RunOrder["peers"];
}

export class Peers {
  private known = new WeakMap<readonly AttemptId[], Sources>();

  constructor(private readonly workerOf: (attempt: AttemptId) => LiveWorker | undefined) {}

  /** Call when a worker or an attempt is gone. */
  forget(): void {
    this.known = new WeakMap();
  }

  of({ producers }: VertexTask): Sources {
    if (producers.length === 1) return this.ofList(producers[0] ?? []);
    const all = producers.filter(({ length }) => length > 0).map((list) => this.ofList(list));
    return {
      lost: all.flatMap(({ lost }) => lost),
      peers: ([] as Sources["peers"]).concat(...all.map(({ peers }) => peers)),
    };
  }

  private ofList(producers: readonly AttemptId[]): Sources {
    const known = this.known.get(producers);
    if (known) return known;
    const [lost, held] = [[] as AttemptId[], new Map<string, AttemptId[]>()];
    for (const producer of producers) {
      const worker = this.workerOf(producer);
      if (!worker || worker.lost.aborted) lost.push(producer);
      else if (!held.get(worker.member.url)?.push(producer)) held.set(worker.member.url, [producer]);
    }
    const sources = { lost, peers: [...held].map(([url, attempts]) => ({ url, attempts })) };
    if (producers.length > 1) this.known.set(producers, sources);
    return sources;
  }
}
