import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { Link } from "wouter-preact";
import type { Failure } from "#lib/errors/error.ts";
import type { FileInfo } from "#lib/volume/files.ts";
import { failureOf, send, server } from "../shell/api.ts";
import { download } from "../ui/csv.ts";
import { Facts } from "../ui/facts.tsx";
import { moment, size } from "../ui/format.ts";
import { Await } from "../ui/loading.tsx";
import { Problem, useTab } from "../ui/page.tsx";
import { Extents } from "./extents.tsx";
import { Lineage } from "./lineage.tsx";
import { queryHref } from "./links.ts";
import { Rows, Text, useFirstRows } from "./preview.tsx";
import { Schema } from "./schema.tsx";
import { lastStep, Trail } from "./trail.tsx";

export function FileView({ file }: { file: FileInfo }): JSX.Element {
  const { path, modified, expires } = file;
  const [tab, tabs] = useTab([
    "Preview",
    "Text",
    "Schema",
    ...(server.setting === "cluster" ? ["Extents"] : []),
    "Jobs",
  ]);
  const rows = useFirstRows(path, tab === "Preview" || tab === "Schema");
  const [isSaving, setSaving] = useState(false);
  const [failure, setFailure] = useState<Failure>();
  const save = async (): Promise<void> => {
    setSaving(true);
    setFailure(undefined);
    try {
      download(lastStep(path), await (await send("read", { path })).blob());
    } catch (error) {
      setFailure(failureOf(error));
    }
    setSaving(false);
  };
  return (
    <>
      <div class="toolbar">
        <Trail path={path} />
        <Link class="button" href={queryHref(path)}>
          Query it
        </Link>
        <button type="button" disabled={isSaving} onClick={save}>
          {isSaving ? "Downloading…" : "Download"}
        </button>
      </div>
      {failure && <Problem failure={failure} />}
      <Facts of={{ Size: size(file.size), Modified: moment(modified), Expires: expires && moment(expires) }} />
      {tabs}
      {tab === "Preview" &&
        (rows.failure?.fault === "user" ? (
          <Text file={file}>It cannot be read as a table: {rows.failure.message.split("\n")[0]}</Text>
        ) : (
          <Await loaded={rows}>{(result) => result && <Rows result={result} />}</Await>
        ))}
      {tab === "Text" && <Text file={file} />}
      {tab === "Schema" && <Await loaded={rows}>{(result) => result && <Schema fields={result.fields} />}</Await>}
      {tab === "Extents" && <Extents of={{ path }} />}
      {tab === "Jobs" && <Lineage source={path} />}
    </>
  );
}
