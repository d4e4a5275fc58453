import { type ReactNode, useEffect } from 'react';
import { hasCode } from '../api/client';
import { useAccess, useStatus, useTenants } from '../api/queries';
import type { Active } from '../api/types';
import { Link } from '../controls/fields';
import { dayText } from '../figures/days';
import { go, useQuestion } from '../state/location';
import { type Question, writeQuestion } from '../state/question';
import { viewOf, VIEWS } from '../views';
import { Problem } from './Problem';
import { SavedViews } from './SavedViews';
import { SignIn, SignOut } from './SignIn';
import { TenantPicker } from './TenantPicker';
import { Theme } from './Theme';
import { Workspace } from './Workspace';

function Frame(props: {
  left?: ReactNode;
  right?: ReactNode;
  nav?: ReactNode;
  children: ReactNode;
}) {
  return (
    <>
      <header className="top">
        <span className="brand">
          <img src="icon.svg" alt="" width={20} height={20} />
          sparse-index
        </span>
        {props.left}
        <div className="row end">
          {props.right}
          <Theme />
        </div>
      </header>
      {props.nav}
      <main>{props.children}</main>
    </>
  );
}

function NoEvents({ isLoading }: { isLoading?: boolean }) {
  return (
    <div className="panel alone">
      <h1>{isLoading ? 'The index is loading' : 'There are no events to explore yet'}</h1>
      {!isLoading && (
        <p>
          Build the index with <code>sparse-index build EVENTS --out INDEX</code>, or try{' '}
          <code>sparse-index demo --serve</code>.
        </p>
      )}
      <p>This page opens it as soon as it is ready.</p>
    </div>
  );
}

function Explorer({ index, isOffline }: { index: Active; isOffline: boolean }) {
  const question = useQuestion();
  const largest = useTenants(index, '', question.tenant === undefined);
  const tenant = question.tenant ?? largest.data?.tenants[0]?.tenant;
  const view = viewOf(question);
  const title = [view.title, tenant].filter(Boolean).join(' · ');
  const href = (change: Question) => writeQuestion({ ...question, tenant, ...change });
  useEffect(() => {
    document.title = `${title} · sparse-index`;
  }, [title]);

  if (tenant === undefined) {
    const { data, error, refetch } = largest;
    return (
      <Frame right={<SignOut />}>
        {error ? <Problem error={error} onRetry={refetch} /> : data && <NoEvents />}
      </Frame>
    );
  }
  const freshness = index.live ? 'Live' : `Data through ${dayText(index.as_of)}`;
  return (
    <Frame
      left={
        <TenantPicker index={index} tenant={tenant} onPick={(it) => go(href({ tenant: it }))} />
      }
      right={
        <>
          <span role="status" className={isOffline ? 'badge bad' : 'badge'}>
            {isOffline ? 'Not connected' : freshness}
          </span>
          <SavedViews search={href({})} />
          <SignOut />
        </>
      }
      nav={
        <nav aria-label="Views">
          {VIEWS.map(({ name, title }) => (
            <Link
              key={name}
              href={href({ view: name })}
              aria-current={name === view.name && 'page'}
            >
              {title}
            </Link>
          ))}
        </nav>
      }
    >
      <h1 className="unseen">{title}</h1>
      <Workspace key={tenant} index={index} tenant={tenant} question={question} />
    </Frame>
  );
}

export function App() {
  const { data, error, refetch } = useStatus();
  // Asked for now, so that the first view need not wait for it.
  useAccess();
  const mustSignIn = hasCode(error, 'unauthorized');
  if (data?.active && !mustSignIn)
    return <Explorer index={data.active} isOffline={error !== null} />;
  function why() {
    if (mustSignIn) return <SignIn />;
    if (error) return <Problem error={error} onRetry={refetch} />;
    return data ? (
      <NoEvents isLoading={Boolean(data.loading)} />
    ) : (
      <p className="empty">Loading…</p>
    );
  }
  return <Frame right={!mustSignIn && <SignOut />}>{why()}</Frame>;
}
