import { badRequest } from "#lib/errors/codes/cluster.ts";
import type { WireRequest } from "#lib/session/wire.ts";
import { Named, type Portal } from "./prepared.ts";
import { fetched } from "./rows.ts";

/** A cursor is a portal too. */
export class Portals extends Named<Portal> {
  constructor() {
    super("portal");
  }

  async close(name: string): Promise<void> {
    await this.get(name)?.rows?.close();
    this.delete(name);
  }

  async closeAll(goes: (portal: Portal) => boolean): Promise<void> {
    for (const [name, portal] of [...this]) if (goes(portal)) await this.close(name);
  }

  /** Does what the statement of `portal` asks of a cursor. Returns its tag, where that counts rows. */
  async serve(request: Extract<WireRequest, { cursor: unknown }>, portal: Portal): Promise<string | undefined> {
    if (request.does === "declare") {
      const { cursor, isHeld, isBinary } = request;
      this.add(cursor, { ...portal, tag: "SELECT", isHeld, formats: isBinary ? [1] : [] });
      portal.rows = undefined;
      return undefined;
    }
    if (request.does === "close") {
      const cursor = request.cursor !== undefined && this.find(request.cursor);
      await this.closeAll((each) => (cursor ? each === cursor : each !== portal));
      return undefined;
    }
    const { rows, formats } = this.find(request.cursor);
    if (!rows) throw badRequest(`the portal "${request.cursor}" is no cursor`);
    const part = fetched(rows, request.count);
    const tag = `${request.does.toUpperCase()} ${part.left}`;
    if (request.does === "fetch") Object.assign(portal, { rows: part }, !portal.prepared && { formats });
    else while (part.left > 0) await part.next(Infinity, []);
    return tag;
  }
}
