import type { JSX } from "preact";
import { Link } from "wouter-preact";
import type { JobPhase } from "#lib/cluster/job.ts";
import { useAddress } from "../ui/address.ts";
import { Empty, Page } from "../ui/page.tsx";
import { JobTable } from "./job-table.tsx";

const states: readonly JobPhase[] = ["Running", "Queued", "Succeeded", "Failed", "Cancelled"];

export function JobsPage(): JSX.Element {
  const { search, hrefWith, change } = useAddress();
  const [words, state] = [search.get("search") ?? "", states.find((each) => each === search.get("state"))];
  return (
    <Page title="Jobs">
      <h1>Jobs</h1>
      <div class="toolbar">
        <input
          class="job-search"
          type="search"
          aria-label="Search the jobs"
          placeholder="Search names, scripts, errors and ids"
          maxLength={1024}
          value={words}
          onInput={(event) => change({ search: event.currentTarget.value })}
        />
        <nav class="switch" aria-label="States">
          {[undefined, ...states].map((each) => (
            <Link
              key={each}
              href={hrefWith({ state: each })}
              replace
              aria-current={each === state ? "page" : undefined}
            >
              {each ?? "All"}
            </Link>
          ))}
        </nav>
      </div>
      <div class="card job-list">
        <JobTable query={{ search: words.trim() || undefined, state }}>
          {words || state ? (
            <Empty title="No job matches">
              A job must have all the words. <Link href="/jobs">Show all jobs</Link>
            </Empty>
          ) : (
            <Empty title="No job has run yet">
              Run a query in <Link href="/editor">the editor</Link>, and it appears here.
            </Empty>
          )}
        </JobTable>
      </div>
    </Page>
  );
}
