// The commit of a put or a delete by key, which no job stands behind.

import { commitTables } from "./commit.ts";
import { command, type Input, type Output } from "./context.ts";
import { disown } from "./extents.ts";

export const rowCommands = {
  commitRows: command("write", (commit: Input<"commitRows">, context): Output<"commitRows"> => {
    commitTables(context, commit);
    for (const { extent } of Object.values(commit.tableFiles).flat()) {
      if (context.state.tables.extents.get(extent)?.vc === context.caller.vc) disown(context.state, extent);
    }
    return { attempt: commit.attempt, count: commit.count };
  }),
};
