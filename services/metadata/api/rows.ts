import type { Output } from "../state/context.ts";
import { type Handlers, Session } from "./session.ts";

export const rowHandlers: Handlers<"prepareRows"> = {
  async prepareRows({ target }, session) {
    const { state, caller } = await session.read(target === undefined ? "query" : "write");
    // The commit always names its virtual cluster.
    const committer = new Session(session.running, { ...session.actor, vc: caller.vc }, session.call);
    const request = target && committer.requestFor("commitRows", { target });
    const done = (request ? state.tables.requests.get(request)?.result : undefined) as Output<"commitRows"> | undefined;
    const compilers = session.running.nodes.members.liveIn(undefined, "compiler");
    return { vc: caller.vc, urls: compilers.map(({ url }) => url), count: done?.count };
  },
};
