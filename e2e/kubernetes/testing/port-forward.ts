import { spawn } from "node:child_process";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import getPort from "get-port";

/** Forwards a local port to `target`, such as "service/NAME", and again whenever its pod goes. Call `close` when done. */
export async function portForward(namespace: string, target: string, remotePort: string | number) {
  const port = await getPort({ host: "127.0.0.1" });
  const args = ["port-forward", "-n", namespace, "--address", "127.0.0.1", target, `${port}:${remotePort}`];
  const stopper = new AbortController();
  const { signal } = stopper;
  let said = "";
  const opened = new Promise((resolve) => {
    const keepUp = async () => {
      for (; !signal.aborted; await sleep(200)) {
        const child = spawn("kubectl", args, { signal });
        child.stdout.on("data", resolve);
        child.stderr.on("data", (chunk) => {
          said = String(chunk);
        });
        await once(child, "close").catch(() => undefined);
      }
    };
    void keepUp();
  });
  if (!(await Promise.race([opened, sleep(60_000, false, { ref: false })]))) {
    stopper.abort();
    throw new Error(`cannot forward to ${target}: ${said}`);
  }
  return { url: `http://127.0.0.1:${port}`, close: () => stopper.abort() };
}
