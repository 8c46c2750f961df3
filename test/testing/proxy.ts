import { once } from "node:events";
import { connect, createServer } from "node:net";
import { onTestFinished } from "vitest";

/** A way to a test's own server that breaks when told: after so many more bytes, towards the server or back. */
export async function breakableProxy(server: string) {
  const { hostname, port } = new URL(server);
  const sockets = new Set();
  const budget = { up: Infinity, down: Infinity };
  const state = { breaks: 0, onBreak: async () => {} };
  const proxy = createServer((client) => {
    const upstream = connect(Number(port), hostname);
    for (const [from, to, direction] of [
      [client, upstream, "up"],
      [upstream, client, "down"],
    ]) {
      sockets.add(from);
      from.on("error", () => to.destroy()).on("close", () => to.end());
      from.on("data", async (chunk) => {
        const allowed = budget[direction];
        budget[direction] -= chunk.length;
        if (chunk.length <= allowed)
          return void (to.write(chunk) || (from.pause() && to.once("drain", () => from.resume())));
        budget[direction] = Infinity;
        from.pause().removeAllListeners("data");
        state.breaks++;
        await state.onBreak();
        to.end(chunk.subarray(0, allowed), () => from.destroy());
      });
    }
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    proxy.close();
    for (const socket of sockets) socket.destroy();
  });
  return {
    server: `http://127.0.0.1:${proxy.address().port}`,
    state,
    breakAfter(direction: "up" | "down", bytes: number, onBreak = async () => {}) {
      budget[direction] = bytes;
      state.onBreak = onBreak;
    },
  };
}
