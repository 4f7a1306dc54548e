// The page's frame, and the screens that stand in for it until a result is open.
import type { JSX } from 'preact';
import { t } from '../i18n';
import { explorerShare, sidebarShare } from '../state/preferences';
import { graph, session, signIn } from '../state/session';
import { toast } from '../state/toast';
import { view } from '../state/view';
import { Explorer } from './Explorer';
import { Header } from './Header';
import { HelpSheet } from './HelpSheet';
import { NodeMenu } from './NodeMenu';
import { RedumpDialog } from './Redump';
import { Empty, Failure, Loading, Split } from './controls';
import { Details } from './details/Details';
import { Home } from './home/Home';
import { JobStatus } from './home/JobTable';
import { PictureSheet } from './pictures/PictureSheet';
import { HeatTip } from './job/HeatMap';
import { Sidebar } from './sidebar/Sidebar';

function TokenForm({ refused }: { refused: boolean }): JSX.Element {
  function submit(event: JSX.TargetedSubmitEvent<HTMLFormElement>): void {
    event.preventDefault();
    const typed = String(new FormData(event.currentTarget).get('token')).trim();
    signIn(/token=([^&\s]+)/.exec(typed)?.[1] ?? typed);
  }
  return (
    <form class="token-form" onSubmit={submit}>
      <h1>
        <label for="token">{t().token}</label>
      </h1>
      <p>{t().tokenHelp}</p>
      <div>
        <input
          id="token"
          name="token"
          type="password"
          autocomplete="off"
          pattern="\s*[!-~]+\s*"
          required
          autofocus
        />
        <button class="button primary">{t().signIn}</button>
      </div>
      {refused && <p role="alert">{t().failure.unauthorized}</p>}
    </form>
  );
}

function ExcerptNote(): JSX.Element | null {
  const excerpt = graph.value?.excerpt;
  if (!excerpt) return null;
  return (
    <p class="banner" role="note">
      {excerpt.kept ? t().excerpt(excerpt.kept, excerpt.total) : t().graphLeftOut}
    </p>
  );
}

function Workspace(): JSX.Element {
  return (
    <Split direction="row" share={sidebarShare}>
      <Sidebar />
      {graph.value ? (
        <main>
          <ExcerptNote />
          <Split direction="column" share={explorerShare[view.mode.value]}>
            <Explorer />
            <Details />
          </Split>
        </main>
      ) : (
        <Empty>{t().noGraphs}</Empty>
      )}
    </Split>
  );
}

function Screen(): JSX.Element {
  const now = session.value;
  switch (now.phase) {
    case 'ready':
      return <Workspace />;
    case 'token':
      return <TokenForm refused={now.refused} />;
    case 'loading':
      return <Loading />;
    case 'home':
      return <Home client={now.client} server={now.server} />;
    case 'job':
      return <JobStatus job={now.job} />;
    case 'empty':
      return <Empty>{t().noComparison}</Empty>;
    case 'error':
      return <Failure error={now.error} />;
  }
}

function Toast(): JSX.Element {
  return (
    <div class="toast-area" role="status">
      {toast.value && <p class={toast.value.failed ? 'toast failed' : 'toast'}>{toast.value.text}</p>}
    </div>
  );
}

export function App(): JSX.Element {
  return (
    <>
      <Header />
      <Screen />
      <NodeMenu />
      <HeatTip />
      <HelpSheet />
      <RedumpDialog />
      <PictureSheet />
      <Toast />
    </>
  );
}
