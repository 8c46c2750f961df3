import { randomBytes } from "node:crypto";
import { storeFull, unavailable } from "#lib/errors/codes/cluster.ts";
import type { ExtentAccess } from "#lib/store/layout.ts";
import type { Nodes } from "../nodes.ts";
import type { Replica } from "../replication/replica.ts";
import type { Input } from "../state/context.ts";
import type { CommandInput } from "../state/machine.ts";
import { chooseSites } from "./placement.ts";

/** Chooses the nodes for a new extent. `record` proposes it in its writer's name. */
export async function allocateExtent(
  { affinity, avoid, bytes }: Input<"allocate">,
  replica: Replica,
  nodes: Nodes,
  record: (input: CommandInput<"allocate">) => Promise<string>,
): Promise<ExtentAccess> {
  const open = nodes.open(replica.state);
  const roomy = open.filter(({ freeBytes }) => freeBytes > bytes);
  const usable = roomy.filter(({ name }) => !avoid.includes(name));
  if (usable.length < nodes.copies && !(usable.length >= nodes.leastCopies && nodes.members.isSettled)) {
    if (open.length >= nodes.leastCopies && roomy.length < nodes.leastCopies && nodes.members.isSettled) {
      throw storeFull(`${roomy.length} of its ${open.length} nodes have room`).hinting(
        "remove files, and empty the trash with `orrery fs purge`",
      );
    }
    throw unavailable("the store", `a write needs ${nodes.leastCopies} extent nodes, and ${usable.length} can take it`);
  }
  const sites = chooseSites(usable, nodes.copies, { affinity });
  const id = await record({
    id: randomBytes(10).toString("hex"),
    nodes: sites.map(({ name }) => name),
    affinity,
  });
  const extent = replica.state.tables.extents.get(id);
  const access = extent && nodes.access(extent, "write");
  // A writer must reach every replica that the log names.
  if (!access || access.hasOthers) throw unavailable("the store", "a node is unknown here");
  return access;
}
