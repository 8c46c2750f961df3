// The peer of a whole command: start Node, open DuckDB, and run the statements of a JSON file if one is named.
const { DuckDBInstance } = require("@duckdb/node-api");

async function main(path) {
  const connection = await (await DuckDBInstance.create(":memory:")).connect();
  for (const sql of path ? require(path) : []) {
    console.log(JSON.stringify((await connection.runAndReadAll(sql)).getRowsJson()));
  }
}

main(process.argv[2]);
