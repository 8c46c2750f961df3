import type { JSX } from "preact";
import { JobTable } from "../jobs/job-table.tsx";
import { Empty } from "../ui/page.tsx";

/** `source` is a path, or `table:NAME`. */
export function Lineage({ source }: { source: string }): JSX.Element {
  return (
    <>
      <section class="card lineage" aria-label="Written by">
        <h2 class="heading">Written by</h2>
        <JobTable query={{ wrote: source }}>
          <Empty title="No job in the history wrote it">It was uploaded, or is older than the history.</Empty>
        </JobTable>
      </section>
      <section class="card lineage" aria-label="Read by">
        <h2 class="heading">Read by</h2>
        <JobTable query={{ read: source }}>
          <Empty title="No job in the history read it" />
        </JobTable>
      </section>
    </>
  );
}
