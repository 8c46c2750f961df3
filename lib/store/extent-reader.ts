// Reads one extent from whichever replica gives each block sound, and soonest.
import { dataUnreadable, unavailable } from "../errors/codes/cluster.ts";
import { cancelled } from "../errors/codes/evaluation.ts";
import { storeDamaged } from "../errors/codes/store.ts";
import { isUnavailable } from "../http/request.ts";
import { settlesWithin } from "../time/delay.ts";
import type { ByteRange } from "../volume/volume.ts";
import { type Block, decodeBlocks } from "./blocks.ts";
import type { ExtentAccess, Replica } from "./layout.ts";
import type { NodeLink } from "./node-api.ts";

/** A replica that is silent this long gets a rival. */
const hedgeMs = 150;
const shunMs = 5000;

/** Until when each node is asked last, for each link. */
const shunned = new WeakMap<NodeLink, Map<string, number>>();

type Outcome = { readonly source: Source; readonly block: Block } | { readonly source: Source; readonly error: Error };

/** One replica's blocks from some position on. */
class Source {
  private readonly stopper = new AbortController();
  private readonly blocks: AsyncGenerator<Block>;
  private pending: Promise<Outcome> | undefined;

  constructor(
    readonly replica: Replica,
    access: ExtentAccess,
    range: ByteRange,
    link: NodeLink,
  ) {
    this.blocks = decodeBlocks(access.extent, link.read(access, replica, range, this.stopper.signal));
  }

  /** The block that holds `position`. It stays the same until `advance`. */
  peek(position: number): Promise<Outcome> {
    this.pending ??= this.blocks.next().then(
      ({ done, value }): Outcome =>
        !done && value.offset <= position && position < value.offset + value.length
          ? { source: this, block: value }
          : { source: this, error: storeDamaged(`the replica on ${this.replica.node}`, `it lacks byte ${position}`) },
      (error: Error) => ({ source: this, error }),
    );
    return this.pending;
  }

  advance(): void {
    this.pending = undefined;
  }

  /** Reading the answer to its end keeps the connection for the next one. */
  finish(): void {
    const rest = this.blocks.next().catch(() => undefined);
    void settlesWithin(hedgeMs, rest).then(async (ended) => (ended && (await rest)?.done) || this.stop());
  }

  stop(): void {
    this.stopper.abort();
    this.blocks.return(undefined).catch(() => undefined);
  }
}

export interface ExtentReadOptions {
  readonly link: NodeLink;
  readonly signal?: AbortSignal | undefined;
  /** Told when a replica answers, but not with the right bytes. */
  readonly onUnsound?: (() => void) | undefined;
}

/** The blocks that cover a range. Fails once every replica has failed at the same block. */
export async function* readBlocks(
  access: ExtentAccess,
  range: ByteRange,
  { link, signal, onUnsound }: ExtentReadOptions,
): AsyncGenerator<Block> {
  const slow = shunned.get(link) ?? new Map<string, number>();
  shunned.set(link, slow);
  const shun = ({ replica }: Source): unknown => slow.set(replica.node, Date.now() + shunMs);
  const isShunned = ({ node }: Replica): number => Number((slow.get(node) ?? 0) > Date.now());
  const sources = new Set<Source>();
  const stopAll = (): void => {
    for (const source of sources) source.stop();
  };
  signal?.addEventListener("abort", stopAll);
  try {
    for (let position = range.start; position < range.end; ) {
      const errors: Error[] = [];
      const current = [...sources][0]?.replica;
      const untried = access.replicas.filter((other) => other !== current).sort((a, b) => isShunned(a) - isShunned(b));
      let found: Extract<Outcome, { block: Block }> | undefined;
      for (let needsAnother = !current; !found; ) {
        if (signal?.aborted) throw cancelled();
        const replica = needsAnother ? untried.shift() : undefined;
        if (replica) sources.add(new Source(replica, access, { start: position, end: range.end }, link));
        if (sources.size === 0) throw allFailed(access, errors);
        const first = Promise.race([...sources].map((source) => source.peek(position)));
        needsAnother = true;
        if (untried.length > 0 && !(await settlesWithin(hedgeMs, first))) continue;
        const outcome = await first;
        if ("block" in outcome) found = outcome;
        else {
          sources.delete(outcome.source);
          outcome.source.stop();
          errors.push(outcome.error);
          if (isUnavailable(outcome.error)) shun(outcome.source);
          else if (!signal?.aborted) onUnsound?.();
        }
      }
      for (const loser of sources) {
        if (loser === found.source) continue;
        if (loser === [...sources][0]) shun(loser);
        sources.delete(loser);
        loser.stop();
      }
      found.source.advance();
      position = found.block.offset + found.block.length;
      if (position >= range.end) {
        sources.clear();
        found.source.finish();
      }
      yield found.block;
    }
  } finally {
    signal?.removeEventListener("abort", stopAll);
    stopAll();
  }
}

function allFailed({ extent, hasOthers }: ExtentAccess, errors: readonly Error[]): Error {
  const reasons = [...new Set(errors.map(({ message }) => message))].join("; ");
  if (hasOthers || errors.length === 0)
    return unavailable(`the extent ${extent}`, "some of its nodes have not been heard from");
  return errors.some(isUnavailable) ? unavailable(`the extent ${extent}`, reasons) : dataUnreadable(extent, reasons);
}
