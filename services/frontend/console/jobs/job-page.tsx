import type { JSX } from "preact";
import { Page } from "../ui/page.tsx";

export function JobPage(_: { id: string }): JSX.Element {
  return (
    <Page title="Job">
      <h1>Job</h1>
    </Page>
  );
}
