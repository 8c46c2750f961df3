import type { compilerApi } from "#lib/cluster/compiler-api.ts";
import { cancelled } from "#lib/errors/codes/evaluation.ts";
import { isUnavailable, persisting, sendForJson } from "#lib/http/request.ts";
import { type Credentials, type InputOf, type OutputOf, vcHeader } from "#lib/http/rpc.ts";
import { idOf, type Roster } from "./roster.ts";

type Compile = (typeof compilerApi)["compile"];

/** Long enough to replace a kept connection that the compiler has just closed. */
const persistMs = 20;

/** A script that ends one compiler after another must not go on doing so. */
const maxCompilersLost = 10;

let turn = 0;

/**
 * Asks a live compiler, and waits for one if there is none. One that falls silent may only be busy, so its call stays
 * open while another is asked.
 */
export function compileSomewhere(
  roster: Roster,
  json: InputOf<Compile>,
  { token, vc }: Credentials,
  ended: AbortSignal,
  onNote: (message: string) => void,
): Promise<OutputOf<Compile>> {
  const calls = new AbortController();
  const { signal } = calls;
  const asked = new Set<string>();
  const lost = new Set<string>();
  /** Since the roster was last heard. */
  const refused = new Set<string>();
  let [onHeard, onEnded] = [(): void => undefined, (): void => undefined];
  return new Promise<OutputOf<Compile>>((resolve, reject) => {
    const ask = (): void => {
      if (roster.compilers.some((compiler) => asked.has(idOf(compiler)))) return;
      const choices = roster.compilers.filter((compiler) => !refused.has(idOf(compiler)));
      const compiler = choices[turn++ % choices.length];
      if (!compiler) return;
      const [id, url] = [idOf(compiler), `${compiler.url}/compile`];
      asked.add(id);
      const call = (): Promise<unknown> =>
        sendForJson({ method: "POST", url, token, headers: { [vcHeader]: vc }, json, signal });
      persisting(call, { forMs: persistMs, signal }).then(
        (answer) => resolve(answer as OutputOf<Compile>),
        (error) => {
          if (!isUnavailable(error) || lost.add(id).size > maxCompilersLost) return reject(error);
          onNote(`waiting for a compiler: ${error.message}`);
          asked.delete(id);
          refused.add(id);
          ask();
        },
      );
    };
    onHeard = (): void => {
      refused.clear();
      ask();
    };
    onEnded = (): void => reject(cancelled());
    if (ended.aborted) throw cancelled();
    ended.addEventListener("abort", onEnded);
    roster.on("heard", onHeard);
    ask();
  }).finally(() => {
    roster.off("heard", onHeard);
    ended.removeEventListener("abort", onEnded);
    if (asked.size > 1 || ended.aborted) calls.abort();
  });
}
