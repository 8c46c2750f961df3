// The pod of a Mirror. It listens on no port: the far side knows its lag and its problem.
import { Agent } from "node:https";
import { checkServerIdentity, rootCertificates } from "node:tls";
import { Connection } from "#lib/client/connection.ts";
import { podVariables } from "#lib/cluster/pod.ts";
import { sendThrough } from "#lib/http/request.ts";
import { type MirrorPodConfig, mirrorVariables } from "#lib/mirror/pod.ts";
import { log } from "#lib/telemetry/log.ts";
import { follow, followingPersistMs, type Listener } from "../mirror/follow.ts";
import { MirrorRunner } from "../mirror/runner.ts";
import { givenConfig, variable } from "./environment.ts";

function trust(frontend: string): void {
  const given = [mirrorVariables.ownAuthority, mirrorVariables.sourceAuthority].flatMap(
    (name) => process.env[name] || [],
  );
  const own = new URL(frontend).hostname;
  const agent = new Agent({
    ...{ keepAlive: true, timeout: 5000, ca: [...rootCertificates, ...given] },
    // A certificate that the user brings need only have the Service's short name.
    checkServerIdentity: (host, peer) => checkServerIdentity(host === own ? host.replace(/\..*/, "") : host, peer),
  });
  sendThrough(agent);
}

export async function runMirror(): Promise<void> {
  const { source, frontend, intervalMs, ...terms } = givenConfig<MirrorPodConfig>();
  trust(frontend);
  const persistMs = followingPersistMs;
  const sides = {
    source: new Connection({ ...source, token: variable(mirrorVariables.sourceToken), persistMs }),
    far: new Connection({ server: frontend, token: variable(podVariables.token), persistMs }),
  };
  const listener: Listener = {
    onCommit: (round) => log.info(round, "mirrored"),
    onProblem: ({ code, message }) => log.warn({ code }, message),
  };
  const { signal } = new AbortController();
  await follow(new MirrorRunner(sides, terms, signal), intervalMs, listener, signal);
}
