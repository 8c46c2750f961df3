// Where a command acts: on a plain folder, or on a cluster.

import type { OrreryClient } from "#lib/client/index.ts";
import { needsCluster } from "#lib/errors/codes/frontend.ts";
import type { Files } from "#lib/volume/files.ts";
import { loginFor } from "./logins.ts";

export interface PlaceFlags {
  readonly root?: string;
  readonly server?: string;
  readonly vc?: string;
}

type Place =
  | { readonly kind: "folder"; readonly root: string }
  | {
      readonly kind: "cluster";
      readonly server: string;
      readonly vc: string | undefined;
      readonly token: string | undefined;
    };

const clusterHint = "give --server or set ORRERY_SERVER, without --root; `orrery up` starts a cluster";

export function placeOf({ root, server, vc }: PlaceFlags): Place {
  const url = server ?? (root === undefined && process.env.ORRERY_SERVER ? process.env.ORRERY_SERVER : undefined);
  if (url !== undefined)
    return { kind: "cluster", server: url, vc, token: process.env.ORRERY_TOKEN || loginFor(url, vc)?.token };
  if (vc !== undefined && vc !== "default") throw needsCluster("--vc").hinting(clusterHint);
  return { kind: "folder", root: root ?? "." };
}

export function clusterOf(flags: PlaceFlags, command: string): Extract<Place, { kind: "cluster" }> {
  const place = placeOf(flags);
  if (place.kind === "folder") throw needsCluster(`orrery ${command}`).hinting(clusterHint);
  return place;
}

export async function openClient(flags: PlaceFlags, command: string): Promise<OrreryClient> {
  const place = clusterOf(flags, command);
  return new (await import("#lib/client/index.ts")).OrreryClient(place);
}

export async function openFiles(flags: PlaceFlags): Promise<Files> {
  const place = placeOf(flags);
  if (place.kind === "folder") return (await import("./embedded/files.ts")).openFolderFiles(place.root);
  return (await openClient(flags, "fs")).files;
}
