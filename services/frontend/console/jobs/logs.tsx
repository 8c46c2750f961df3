import type { JSX } from "preact";
import type { JobRecord } from "#lib/history/record.ts";
import { useNameFilter } from "../data/name-filter.tsx";
import { count, moment } from "../ui/format.ts";
import { Empty } from "../ui/page.tsx";

const mostLines = 2000;

export function Logs({ events }: Pick<JobRecord, "events">): JSX.Element {
  const [matches, filter] = useNameFilter("Filter the log");
  if (events.length === 0)
    return <Empty title="Nothing is logged">Retries, warnings and what user code prints appear here.</Empty>;
  const lines = events.filter(({ message }) => matches(message));
  return (
    <div class="card">
      {filter}
      <ol class="log mono" aria-label="Log">
        {lines.slice(-mostLines).map(({ time, message, fromScript }, at) => (
          <li key={at} class="line">
            <time class="muted" title={moment(time)}>
              {moment(time).slice(11)}.{String(Math.floor(time) % 1000).padStart(3, "0")}
            </time>
            <span class={fromScript ? "printed" : ""}>{message}</span>
          </li>
        ))}
        {lines.length === 0 && <li class="muted">No line has that text.</li>}
      </ol>
      {lines.length > mostLines && (
        <p class="footing">
          The last {count(mostLines)} of {count(lines.length)} lines
        </p>
      )}
    </div>
  );
}
