import pLimit, { type LimitFunction } from "p-limit";
import { tooBusy } from "#lib/errors/codes/frontend.ts";

/** One virtual cluster cannot take all of anything. */
const most = { running: 3, runningOfOne: 2, held: 1024, heldOfOne: 256, bytes: 2 ** 27, bytesOfOne: 2 ** 26 };

export type InTurn = <T>(step: () => Promise<T>) => Promise<T>;

interface Held {
  count: number;
  bytes: number;
}

/** Lets a few requests run and some more wait, and refuses the rest at once. */
export class Admission {
  private readonly inTurn = pLimit(most.running);
  private readonly all: Held = { count: 0, bytes: 0 };
  private readonly byVc = new Map<string, Held & { readonly inTurn: LimitFunction }>();

  /** `work` does in turn what takes a kernel. */
  async hold<T>(vc: string, bytes: number, work: (inTurn: InTurn) => Promise<T>): Promise<T> {
    const { all } = this;
    const own = this.byVc.get(vc) ?? { count: 0, bytes: 0, inTurn: pLimit(most.runningOfOne) };
    if (own.count === most.heldOfOne || own.bytes + bytes > most.bytesOfOne) throw tooBusy(`of "${vc}"`);
    if (all.count === most.held || all.bytes + bytes > most.bytes) throw tooBusy("of the cluster");
    const count = (sign: 1 | -1): void => {
      for (const held of [all, own]) [held.count, held.bytes] = [held.count + sign, held.bytes + sign * bytes];
    };
    this.byVc.set(vc, own);
    count(1);
    try {
      return await work((step) => own.inTurn(() => this.inTurn(step)));
    } finally {
      count(-1);
      if (own.count === 0) this.byVc.delete(vc);
    }
  }
}
