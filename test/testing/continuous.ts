import { withItsFiles } from "#cli/commands/script.ts";

/** Runs a script's earlier statements, and gives the means to take steps of its last. */
export async function follower(engine, text, { dialect = "sql", layout = {}, parameters, ...terms } = {}) {
  const source = await withItsFiles({ source: { name: "job", text }, dialect });
  const statements = await engine.parse(source, dialect);
  for (const statement of statements.slice(0, -1)) await engine.run(statement);
  const options = (until?) => ({ layout, parameters, follow: { name: "job", ...terms, until } });
  const plan = (until?) => engine.compile(statements.at(-1), options(until));
  return {
    plan,
    batch: () => engine.run(statements.at(-1), { layout, parameters }),
    /** Returns what the next step would start from. */
    async step(until?) {
      await engine.run(statements.at(-1), options(until));
      return (await plan()).step;
    },
  };
}
