import { expect, onTestFinished, test } from "vitest";
import { createServer, departureOf } from "#lib/http/server.ts";
import { stream } from "./stream.ts";

async function serve(length, source) {
  const app = createServer();
  onTestFinished(() => app.close());
  app.get("/", { config: { public: true } }, (_, reply) =>
    stream({ length, bytes: source() }, "bytes", reply, departureOf(reply.raw)),
  );
  return app.listen({ host: "127.0.0.1", port: 0 });
}

test.each([
  ["fails", () => Promise.reject(new Error("no replica"))],
  ["ends early", () => undefined],
])("an answer whose source %s does not look complete", async (_, end) => {
  const url = await serve(10, async function* () {
    yield Buffer.from("12345");
    await end();
  });
  await expect(fetch(url).then((response) => response.text())).rejects.toThrow(/terminated|fetch failed/);
});

test("a reader that stalls holds the source back, and one that leaves closes it", async () => {
  const source = { megabytes: 0, closed: false };
  const url = await serve(2 ** 30, async function* () {
    try {
      while (++source.megabytes <= 1024) yield Buffer.alloc(2 ** 20);
    } finally {
      source.closed = true;
    }
  });
  const reader = (await fetch(url)).body.getReader();
  await reader.read();
  await reader.cancel();
  await expect.poll(() => source.closed).toBe(true);
  expect(source.megabytes).toBeLessThan(100);
});
