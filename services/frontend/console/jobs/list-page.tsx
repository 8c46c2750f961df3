import type { JSX } from "preact";
import { Page } from "../ui/page.tsx";

export function JobsPage(): JSX.Element {
  return (
    <Page title="Jobs">
      <h1>Jobs</h1>
    </Page>
  );
}
