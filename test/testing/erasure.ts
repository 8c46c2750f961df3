// A place with copies of two subjects' rows wherever Orrery keeps any.
import { runErasure } from "#cli/erasure/erasure.ts";
import { folderSite } from "#cli/erasure/folder-site.ts";
import { parseSubjects } from "#cli/erasure/subjects.ts";
import { LiveSession } from "#lib/session/live-session.ts";
import { temporaryFolder } from "#lib/volume/testing/folders.ts";
import { openEngine, query } from "./engine.ts";

/** The second is the lowest key of all, and names a partition, so the catalog knows it too. */
export const subjects = ["p777@x.test", "p00@x.test"];
export const secrets = ["secret-777-end", "secret-00-end"];

const people = (count: number) => `SELECT 'p' || n || '@x.test' AS email, 'secret-' || n || '-end' AS secret
  FROM (SELECT CASE WHEN i = 0 THEN '00' ELSE i::text END AS n FROM generate_series(0, ${count - 1}) i) numbers`;

export const targets = {
  tables: ["big", "keyed", "bucketed", "by_person", "divided", "gone"],
  streams: ["/out"],
};

export async function fillWithCopies(engine, files) {
  await query(
    engine,
    `CREATE TABLE big AS ${people(125_000)};
    CREATE INDEX ON big (email);
    INSERT INTO big VALUES ('other@x.test', 'in a file of its own'), (NULL, 'of nobody');
    CREATE TABLE keyed (email text PRIMARY KEY, secret text);
    ALTER TABLE keyed SET (change_feed = on);
    INSERT INTO keyed ${people(1000)};
    UPDATE keyed SET secret = secret || '!';
    CREATE TABLE notes (owner text REFERENCES keyed ON DELETE CASCADE, note text);
    INSERT INTO notes ${people(1000)};
    INSERT OVERWRITE notes SELECT * FROM notes;
    CREATE TABLE bucketed AS ${people(900)};
    DROP TABLE bucketed;
    CREATE TABLE bucketed CLUSTERED BY (email) INTO 2 BUCKETS AS ${people(1000)};
    CREATE TABLE by_person (secret text) PARTITION BY COLUMN (email text);
    INSERT INTO by_person (email, secret) ${people(3)};
    CREATE TABLE divided (email text, secret text) PARTITION BY LIST (length(email));
    CREATE TABLE rest PARTITION OF divided DEFAULT;
    INSERT INTO divided ${people(1000)};
    TRUNCATE rest;
    INSERT INTO divided ${people(1000)};
    CREATE TABLE gone AS ${people(1000)};
    DROP TABLE gone;
    CREATE VIEW plain AS SELECT secret FROM keyed;
    CREATE MATERIALIZED VIEW z_first AS SELECT secret FROM plain;
    CREATE MATERIALIZED VIEW a_second AS SELECT secret FROM z_first;
    DO LANGUAGE usql $$
      OUTPUT bucketed TO SSTREAM "/out/hashed.ss" CLUSTERED BY email SORTED BY secret DESC INTO 2;
      OUTPUT bucketed TO SSTREAM "/out/ranged.ss" RANGE CLUSTERED BY email INTO 3;
      OUTPUT bucketed TO SSTREAM "/out/removed.ss";
      OUTPUT (SELECT * FROM bucketed WHERE email.Length == 9) TO SSTREAM "/out/untouched.ss";
    $$`,
  );
  await query(engine, `UPDATE keyed SET secret = '${secrets[0]}?' WHERE email = '${subjects[0]}'`);
  await query(engine, `INSERT INTO keyed VALUES ('${subjects[0]}', '${secrets[0]}')`).catch(
    () => "the error shows the key",
  );
  await files.remove("/out/removed.ss");
  // On a cluster, all parts of this one share an extent.
  await files.write("/out/uploaded.ss", (await files.read("/out/ranged.ss")).bytes);
}

const sources = [
  "big",
  "keyed",
  "bucketed",
  "by_person",
  "divided",
  "'/out/hashed.ss'",
  "'/out/ranged.ss'",
  "'/out/uploaded.ss'",
];

/** For each source, the number and a digest of the rows that pass a test on their secret. */
export function digests(engine, test: string) {
  const all = [
    ...sources.map((source) => `SELECT email, secret FROM ${source}`),
    "SELECT owner, note FROM notes",
    "SELECT '', secret FROM a_second",
  ];
  const digest = "md5(string_agg(concat(email, secret), ',' ORDER BY secret))";
  const parts = all.map(
    (rows, at) => `SELECT ${at}, count(*), ${digest} FROM (${rows}) t (email, secret) WHERE ${test}`,
  );
  return query(engine, `${parts.join(" UNION ALL ")} ORDER BY 1`);
}

export const ofOthers = "split_part(secret, '-', 2) NOT IN ('777', '00')";

/** A plain folder in which the script has run. */
export async function place(script = "") {
  const root = temporaryFolder();
  const [engine, site] = [await openEngine(root), await folderSite(root)];
  await query(engine, script);
  const erase = (column: string, list: string[], more, means = {}) =>
    runErasure(
      {
        column,
        subjects: parseSubjects(list.join("\n"), column, "list"),
        tables: [],
        streams: [],
        graceMs: 0,
        ...more,
      },
      { site, engine, announce: () => undefined, ...means },
    );
  const session = () => {
    const live = new LiveSession({}, async () => undefined);
    return async (text: string) => {
      for (const job of await engine.parse({ name: "session", text }, "sql"))
        await live.run(job, () => engine.run(job, { settings: live.settings, isInSession: true }));
    };
  };
  return { root, engine, site, erase, session };
}
