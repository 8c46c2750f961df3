// `orrery ui`: the console and its part of the REST API, over a plain folder.
import { randomBytes, timingSafeEqual } from "node:crypto";
import { once } from "node:events";
import { resolve } from "node:path";
import getPort from "get-port";
import { unauthenticated } from "#lib/errors/codes/cluster.ts";
import { badUsage } from "#lib/errors/codes/job.ts";
import type { Credentials } from "#lib/http/rpc.ts";
import { serveRoutes } from "#services/frontend/server.ts";
import { EmbeddedEngine } from "../embedded/engine.ts";
import { openFolderFiles } from "../embedded/files.ts";
import { note, print } from "../output/streams.ts";
import { type PlaceFlags, placeOf } from "../place.ts";
import { stopSignal } from "../signals.ts";
import { folderHandlers } from "./handlers.ts";
import { Runs } from "./runs.ts";

const [host, usualPort] = ["127.0.0.1", 7071];

export async function ui(flags: PlaceFlags & { readonly port?: number }): Promise<void> {
  const place = placeOf(flags);
  if (place.kind === "cluster")
    throw badUsage(`a cluster has its console at ${place.server}`).hinting("open that, or name a folder with --root");
  const [engine, files] = [
    await EmbeddedEngine.open({ root: place.root, records: "all" }),
    await openFolderFiles(place.root),
  ];
  // Other users of this machine can reach the port, and so can any page in the browser.
  const token = Buffer.from(randomBytes(24).toString("base64url"));
  const judge = async (credentials: Credentials): Promise<void> => {
    const given = Buffer.from(credentials.token);
    if (given.length !== token.length || !timingSafeEqual(given, token))
      throw unauthenticated("this is not the token of this `orrery ui`");
  };
  const runs = new Runs(engine);
  const app = await serveRoutes({
    setting: "folder",
    handlers: folderHandlers(engine, runs),
    judge,
    partsFor: (credentials) => judge(credentials).then(() => ({ files })),
  });
  try {
    const stopped = once(stopSignal(), "abort");
    const url = await app.listen({ host, port: flags.port ?? (await getPort({ host, port: usualPort })) });
    note(`The console for ${resolve(place.root)} is at this link, until Ctrl-C:`);
    await print(`${url}/console/#token=${token}\n`);
    await stopped;
  } finally {
    await Promise.all([app.close(), runs.cancelAll()]);
    engine.close();
  }
}
