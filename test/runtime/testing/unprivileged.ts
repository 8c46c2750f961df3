// The command without root's right to write anywhere. The kernel is loaded first, from wherever the checkout is.
import { createRequire } from "node:module";

createRequire(import.meta.url)("@duckdb/node-bindings");
if (process.getuid() === 0) process.setuid(65534);
await import("#cli/main.ts");
