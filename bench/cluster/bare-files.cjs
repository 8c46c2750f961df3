// The peers of `orrery fs`: `copy FILE`, `serve FILE` and `get PORT FILE`, in plain Node.
const { createReadStream, createWriteStream } = require("node:fs");
const { open } = require("node:fs/promises");
const http = require("node:http");

const [mode, first, second] = process.argv.slice(2);
const large = { highWaterMark: 2 ** 20 };

async function copy() {
  const copies = await Promise.all([1, 2, 3].map((number) => open(`${first}.${process.pid}.${number}`, "w")));
  for await (const chunk of createReadStream(first, large)) await Promise.all(copies.map((file) => file.write(chunk)));
  await Promise.all(copies.map((file) => file.sync()));
}

if (mode === "copy") copy();
else if (mode === "get") http.get(`http://127.0.0.1:${first}`, (bytes) => bytes.pipe(createWriteStream(second, large)));
else {
  const server = http.createServer((_, response) => createReadStream(first, large).pipe(response));
  server.listen(0, "127.0.0.1", () => console.log(server.address().port));
}
