import { withoutStaleSegments } from "#lib/backup/catalog.ts";
import { ownCatalog } from "../state/backups.ts";
import { infoOf } from "../state/tree.ts";
import { View } from "../state/view.ts";
import type { Handlers } from "./session.ts";

export const backupHandlers: Handlers<"showBackup"> = {
  async showBackup({ catalogOnly }, session) {
    const { state, caller } = await session.read("back up");
    const view = new View(state, caller.vc);
    const seen = catalogOnly ? [] : view.walk(view.existing("/"), true);
    return {
      catalog: withoutStaleSegments(ownCatalog(state, caller.vc), (path) => view.stat(path)),
      entries: Array.from(seen, ({ entry, path }) => infoOf(state, entry, path)),
    };
  },
};
