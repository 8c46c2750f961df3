import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import { Link, Redirect, Route, Router, Switch, useLocation } from "wouter-preact";
import { ClusterPage } from "../cluster/page.tsx";
import { DataPage } from "../data/page.tsx";
import { EditorPage } from "../editor/page.tsx";
import { JobPage } from "../jobs/job-page.tsx";
import { JobsPage } from "../jobs/list-page.tsx";
import { useLoaded } from "../ui/loading.tsx";
import { Empty, Page } from "../ui/page.tsx";
import { call, server, signedOut } from "./api.ts";
import logo from "./logo.svg";
import { issuedTokens } from "./provider.ts";
import { type Identity, SignIn, signOut } from "./sign-in.tsx";
import "./shell.css";

const sections = ["Editor", "Jobs", "Data", ...(server.setting === "cluster" ? ["Cluster"] : [])];

function ThemeButton(): JSX.Element {
  const [theme, setTheme] = useState(
    localStorage.getItem("theme") ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light"),
  );
  const other = theme === "dark" ? "light" : "dark";
  document.documentElement.dataset.theme = theme;
  const toggle = (): void => {
    localStorage.setItem("theme", other);
    setTheme(other);
  };
  return (
    <button
      type="button"
      class="quiet"
      onClick={toggle}
      aria-label={`Use the ${other} theme`}
      title={`Use the ${other} theme`}
    >
      ◐
    </button>
  );
}

/** The operator's token can act in any of them. A sign-in gives a token for each. */
function VcChooser({ identity }: { identity: Identity }): JSX.Element {
  const { value: all = [] } = useLoaded((signal) => call("listVcs", {}, { signal }), []);
  const issued = identity.user ? issuedTokens() : [];
  const vcs = issued.length > 0 ? issued.map(({ vc }) => ({ name: vc })) : all;
  const choose = (name: string): void => {
    for (const { vc, token } of issued) if (vc === name) sessionStorage.setItem("token", token);
    localStorage.setItem("vc", name);
    location.reload();
  };
  return (
    <select
      aria-label="Virtual cluster"
      value={identity.user ? identity.vc : (localStorage.getItem("vc") ?? "default")}
      onChange={(event) => choose(event.currentTarget.value)}
    >
      {vcs.map(({ name }) => (
        <option key={name}>{name}</option>
      ))}
    </select>
  );
}

function Bar({ identity }: { identity: Identity }): JSX.Element {
  const [path] = useLocation();
  return (
    <header class="bar">
      <a class="skip" href="#content">
        Skip to the content
      </a>
      <Link class="brand" href="/editor">
        <img src={logo} alt="" />
        <span>Orrery</span>
      </Link>
      <nav aria-label="Sections">
        {sections.map((name) => {
          const href = `/${name.toLowerCase()}`;
          return (
            <Link key={name} href={href} aria-current={path.startsWith(href) ? "page" : undefined}>
              {name}
            </Link>
          );
        })}
      </nav>
      <div class="account">
        {server.setting === "cluster" && identity.role !== "operator" && (
          <span class="muted">
            {identity.user ?? identity.vc} · {identity.role}
          </span>
        )}
        {(identity.role === "operator" || identity.user) && <VcChooser identity={identity} />}
        <ThemeButton />
        <button type="button" class="quiet" onClick={signOut}>
          Sign out
        </button>
      </div>
    </header>
  );
}

export function App(): JSX.Element {
  const [identity, setIdentity] = useState<Identity>();
  useEffect(() => signedOut.addEventListener("change", () => setIdentity(undefined)), []);
  if (!identity)
    return (
      <SignIn onSignedIn={setIdentity}>
        <ThemeButton />
      </SignIn>
    );
  return (
    <Router base="/console">
      <Bar identity={identity} />
      <Switch>
        <Route path="/editor" component={EditorPage} />
        <Route path="/jobs" component={JobsPage} />
        <Route path="/jobs/:id">{({ id }) => <JobPage key={id} id={id} />}</Route>
        <Route path="/data" component={DataPage} />
        <Route path="/cluster">{() => <ClusterPage identity={identity} />}</Route>
        <Route path="/">
          <Redirect to="/editor" replace />
        </Route>
        <Route>
          <Page title="Not found">
            <Empty title="There is no such page">
              <Link href="/editor">Go to the editor</Link>
            </Empty>
          </Page>
        </Route>
      </Switch>
    </Router>
  );
}
