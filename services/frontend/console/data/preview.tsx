import type { ComponentChildren, JSX } from "preact";
import type { CatalogEntry } from "#lib/catalog/names.ts";
import type { FileInfo } from "#lib/volume/files.ts";
import { ApiError, call, send } from "../shell/api.ts";
import { query, type Result } from "../shell/rows.ts";
import { count, counted, size } from "../ui/format.ts";
import { Grid } from "../ui/grid.tsx";
import { Await, type Loaded, useLoaded } from "../ui/loading.tsx";
import { Empty } from "../ui/page.tsx";
import { sourceSql } from "./links.ts";

const shown = { rows: 200, bytes: 65_536 };

/** A preview is a job like any other, so it runs only once it is wanted. */
export function useFirstRows(source: CatalogEntry | string, isWanted: boolean): Loaded<Result | undefined> {
  const script = `SELECT * FROM ${sourceSql(source)} LIMIT ${shown.rows}`;
  const load = async (signal: AbortSignal): Promise<Result | undefined> => {
    if (!isWanted) return undefined;
    const request = { name: "preview", language: "sql", script } as const;
    // A look at a file that is no table must not leave a failed job in the history.
    const { diagnostics = [] } = await call("assist", { ...request, wants: "diagnostics" }, { signal });
    const { code = "BAD_REQUEST", message } = diagnostics.find(({ severity }) => severity === "error") ?? {};
    if (message) throw new ApiError({ code, fault: "user", message });
    return (await query(request, signal)).result;
  };
  return useLoaded(load, [script, isWanted]);
}

export function Rows({ result }: { result: Result }): JSX.Element {
  const { length } = result.rows;
  return (
    <div class="card preview">
      <Grid result={result} />
      <p class="footing">{length < shown.rows ? counted(length, "row") : `The first ${count(length)} rows`}</p>
    </div>
  );
}

export function Text({ file, children }: { file: FileInfo; children?: ComponentChildren }): JSX.Element {
  const { path, version } = file;
  const loaded = useLoaded(
    async (signal) => (await send("read", { path, end: shown.bytes }, { signal })).text(),
    [path, version],
  );
  return (
    <Await loaded={loaded}>
      {(text) => (
        <div class="card preview">
          {children && <p class="heading muted">{children}</p>}
          {file.size === 0 ? (
            <Empty title="This file is empty" />
          ) : text.includes("\0") ? (
            <Empty title="This is not UTF-8 text">Download it to open it in another program.</Empty>
          ) : (
            <>
              {/* biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls by the keyboard */}
              <pre class="padded" tabIndex={0}>
                {text}
              </pre>
              {file.size > shown.bytes && (
                <p class="footing">
                  The first {size(shown.bytes)} of {size(file.size)}
                </p>
              )}
            </>
          )}
        </div>
      )}
    </Await>
  );
}
