// Finds what many of a statement's vertices read alike, and keeps a relay tree for each such thing.
import { createHash } from "node:crypto";
import type { Spread } from "#lib/cluster/worker-api.ts";
import { present } from "#lib/errors/assert.ts";
import type { AttemptId, VertexTask } from "#lib/plan/attempt.ts";
import type { Stage } from "#lib/plan/job-plan.ts";
import { RelayTree } from "#lib/plan/relay-tree.ts";
import { contentKey } from "#lib/volume/cache.ts";
import type { LiveWorker } from "./roster.ts";

type Tree = RelayTree<LiveWorker>;

export class Spreading {
  /** Undefined for what has been read only once. */
  private readonly trees = new Map<string, Tree | undefined>();
  private readonly treesByProducer = new Map<AttemptId, Set<Tree>>();
  private readonly digests = new WeakMap<readonly unknown[], string>();
  private readonly sizes = new Map<AttemptId, number>();

  constructor(private readonly isGone: (worker: LiveWorker) => boolean) {}

  noteOutput(attempt: AttemptId, bytes: number): void {
    this.sizes.set(attempt, bytes);
  }

  spreadsOf(task: VertexTask, { inputs, vertices, resources }: Stage, worker: LiveWorker): Spread[] {
    if (!resources && !task.partitions && !inputs.some((input) => input.kind === "stage" && input.route === "all"))
      return [];
    const spread = (tree: Tree, sizes: readonly number[], input?: number): Spread => ({
      input,
      relays: tree.relaysOf(worker).map(({ member }) => member.url),
      bytes: sizes.reduce((total, bytes) => total + bytes, 0),
    });
    const spreads = inputs.flatMap((source, input) => {
      if (source.kind !== "stage" || source.route === "pointwise") return [];
      const span = source.route === "partition" ? task.partitions : undefined;
      if (source.route === "partition" && !span) return [];
      const producers = present(task.producers[input]);
      // Which inputs an adapted stage copies shows when a second vertex reads the same.
      const key = `${this.digestOf(producers, String)} ${span?.start} ${span?.end}`;
      const tree = this.treeFor(key, !span && vertices > 1, producers);
      return tree
        ? spread(
            tree,
            producers.map((producer) => this.sizes.get(producer) ?? 0),
            input,
          )
        : [];
    });
    if (!resources) return spreads;
    const tree = present(this.treeFor(this.digestOf(resources, contentKey), true, []));
    return [
      ...spreads,
      spread(
        tree,
        resources.map(({ size }) => size),
      ),
    ];
  }

  /** Returns the workers that may have a copy of its output. */
  forget(attempt: AttemptId): Iterable<LiveWorker> {
    const trees = this.treesByProducer.get(attempt);
    this.treesByProducer.delete(attempt);
    this.sizes.delete(attempt);
    return trees ? new Set([...trees].flatMap(({ members }) => [...members])) : [];
  }

  private treeFor(key: string, isShared: boolean, producers: readonly AttemptId[]): Tree | undefined {
    const known = this.trees.get(key);
    if (known) return known;
    const tree = isShared || this.trees.has(key) ? new RelayTree(this.isGone) : undefined;
    this.trees.set(key, tree);
    if (!tree) return undefined;
    for (const producer of producers) {
      this.treesByProducer.set(producer, (this.treesByProducer.get(producer) ?? new Set()).add(tree));
    }
    return tree;
  }

  private digestOf<T>(list: readonly T[], nameOf: (item: T) => string): string {
    const digest = this.digests.get(list) ?? createHash("sha1").update(list.map(nameOf).join()).digest("base64");
    this.digests.set(list, digest);
    return digest;
  }
}
