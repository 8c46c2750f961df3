import type { JSX } from "preact";
import { Link } from "wouter-preact";
import type { JobRecord } from "#lib/history/record.ts";
import type { FileVersion } from "#lib/volume/volume.ts";
import { pathHref } from "../data/links.ts";
import { Listing } from "../ui/facts.tsx";
import { size } from "../ui/format.ts";
import { type Column, WindowedRows } from "../ui/windowed.tsx";
import { distinct, sourcesOf, type Terminal, targetsOf } from "./terminals.ts";

const columns: Column<FileVersion>[] = [
  {
    heading: "Path",
    cell: ({ path }) => (
      <Link href={pathHref(path)} title={path}>
        {path}
      </Link>
    ),
  },
  { heading: "Version", width: "30%", class: "roomy muted", cell: ({ version }) => <code>{version}</code> },
  { heading: "Size", width: "7rem", class: "number", cell: (file) => size(file.size) },
];

function Terminals({ title, all }: { title: string; all: readonly Terminal[] }): JSX.Element {
  return (
    <section class="card">
      {all.length === 0 ? (
        <p class="padded muted">{title}: nothing.</p>
      ) : (
        <Listing label={title} headings={[title, "#"]}>
          {distinct(all).map(({ name, href, amount }, at) => (
            <tr key={at}>
              <td class="wraps">{href ? <Link href={href}>{name}</Link> : name}</td>
              <td class="number muted">{amount}</td>
            </tr>
          ))}
        </Listing>
      )}
    </section>
  );
}

export function DataTab({ record: { job, statements } }: { record: JobRecord }): JSX.Element {
  const all = (of: typeof sourcesOf, traces: typeof statements): Terminal[] =>
    traces.flatMap((trace) => trace.plan.stages.flatMap((_, stage) => of(trace, stage)));
  const isCommitted = ({ index }: { index: number }): boolean => job.state === "Succeeded" || index < job.statements;
  const [written, unwritten] = [
    all(targetsOf, statements.filter(isCommitted)),
    all(
      targetsOf,
      statements.filter((each) => !isCommitted(each)),
    ),
  ];
  const read = statements.flatMap(({ plan }) =>
    plan.stages.flatMap(({ inputs }) => inputs.flatMap((input) => (input.kind === "files" ? input.scan.files : []))),
  );
  const files = [
    ...new Map(
      read.filter(({ path }) => !path.startsWith("/.orrery/")).map((file) => [`${file.version} ${file.path}`, file]),
    ).values(),
  ];
  return (
    <>
      <Terminals title="Inputs" all={all(sourcesOf, statements)} />
      {(written.length > 0 || unwritten.length === 0) && <Terminals title="Outputs" all={written} />}
      {unwritten.length > 0 && <Terminals title="Outputs that are not committed" all={unwritten} />}
      {files.length > 0 && (
        <section class="card">
          <h2 class="heading">Input files, as the job saw them</h2>
          <WindowedRows label="Input files" columns={columns} rows={files} />
        </section>
      )}
    </>
  );
}
