import type { JSX } from "preact";
import { Link } from "wouter-preact";
import { call } from "../shell/api.ts";
import { useAddress } from "../ui/address.ts";
import { Await, useLoaded } from "../ui/loading.tsx";
import { Empty, Page } from "../ui/page.tsx";
import { Catalog } from "./catalog.tsx";
import { FileView } from "./file.tsx";
import { FolderView } from "./folder.tsx";
import { Lineage } from "./lineage.tsx";
import { tablesHref } from "./links.ts";
import { TableView } from "./table.tsx";
import { Trail } from "./trail.tsx";
import "./data.css";

function PathView({ path }: { path: string }): JSX.Element {
  const loaded = useLoaded((signal) => call("stat", { path }, { signal }), [path]);
  return (
    <Await loaded={loaded}>
      {({ info }) => {
        if (info) return info.kind === "file" ? <FileView file={info} /> : <FolderView path={info.path} />;
        return (
          <>
            <Trail path={path} />
            <Empty title="There is nothing at this path">It may have been moved or removed, or have expired.</Empty>
            <Lineage source={path} />
          </>
        );
      }}
    </Await>
  );
}

export function DataPage(): JSX.Element {
  const { search } = useAddress();
  const [table, path] = [search.get("table"), search.get("path") ?? "/"];
  const isCatalog = table !== null || search.get("list") === "tables";
  return (
    <Page title={isCatalog ? (table ?? "Tables") : path === "/" ? "Files" : path}>
      <nav class="switch" aria-label="Kinds of data">
        <Link href="/data" aria-current={isCatalog ? undefined : "page"}>
          Files
        </Link>
        <Link href={tablesHref} aria-current={isCatalog ? "page" : undefined}>
          Tables and views
        </Link>
      </nav>
      {table !== null ? (
        <TableView key={table} name={table} />
      ) : isCatalog ? (
        <Catalog />
      ) : (
        <PathView key={path} path={path} />
      )}
    </Page>
  );
}
