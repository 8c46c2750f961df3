// Runs a command, then saves the bytecode of every function that it and the earlier runs have used.
const { writeFileSync } = require("node:fs");
const { bytecodePath, load } = require("../bin/load.js");

const script = load();
process.on("exit", () => writeFileSync(bytecodePath, script.createCachedData()));
