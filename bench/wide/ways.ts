// The interfaces through which a user asks a query.
import pg from "pg";
import type { OrreryClient } from "#lib/client/index.ts";
import { launchChromium } from "../../e2e/console/testing/chromium.ts";
import type { Rows } from "../answers.ts";
import { program, runNode } from "../cluster/local-cluster.ts";
import type { Venue } from "../scheduling/venue.ts";

export interface Way {
  /** Resolves when the user has the answer, to a way of reading it that is not timed. */
  ask(sql: string, columns: number): Promise<() => Rows | Promise<Rows>>;
  /** It shows only the first rows. */
  readonly isWindowed?: boolean;
  close?(): Promise<void>;
}

export function byCommand(root: string): Way {
  return {
    async ask(sql) {
      const printed = await runNode([program, "sql", "--root", root, "--format", "json", "-c", sql]);
      const { rows }: { rows: unknown[][] } = JSON.parse(printed);
      return () => rows.map((row) => row.map((cell) => (cell === null ? null : String(cell))));
    },
  };
}

export function byRest(client: OrreryClient): Way {
  return { ask: (sql) => client.query(sql).then((result) => () => result.rows) };
}

export async function byPostgres(connectionString: string): Promise<Way> {
  const connection = new pg.Client({ connectionString, types: { getTypeParser: () => String } });
  await connection.connect();
  return {
    ask: (text) => connection.query({ text, rowMode: "array" }).then((result) => () => result.rows),
    close: () => connection.end(),
  };
}

/** From pasting the query into the editor until its rows are drawn. */
export async function byConsole({ server, token }: { server: string; token: string }): Promise<Way> {
  const browser = await launchChromium();
  const page = await browser.newPage();
  page.setDefaultTimeout(0);
  await page.goto(`${server}/console/#token=${token}`);
  const untilDrawn = `new Promise(function look(resolve) {
    if (document.querySelector(".result:not([data-old]) td, [role=alert]")) resolve();
    else requestAnimationFrame(() => look(resolve));
  })`;
  const readRows = `[...document.querySelectorAll("tr[aria-rowindex]")].map((row) =>
    [...row.querySelectorAll("td")].map((cell) => cell.getAttribute("title")))`;
  return {
    isWindowed: true,
    async ask(sql) {
      await page.evaluate(`document.querySelector(".result")?.setAttribute("data-old", "")`);
      await page.getByRole("textbox", { name: "Script" }).focus();
      await page.keyboard.press("Control+a");
      await page.keyboard.insertText(sql);
      await page.keyboard.press("Control+Enter");
      await page.evaluate(untilDrawn);
      return () => page.evaluate(readRows);
    },
    close: () => browser.close(),
  };
}

/** A job returns no rows, so it leaves them in a table. */
export function byScopeJob(venue: Venue, client: OrreryClient): Way {
  return {
    async ask(sql, columns) {
      const names = Array.from({ length: columns }, (_, at) => `c${at}`).join(", ");
      await venue.run(`DROP TABLE IF EXISTS answer; CREATE TABLE answer (${names}) AS ${sql}`);
      return async () => (await client.query("SELECT * FROM answer")).rows;
    },
  };
}
