import { resultOf } from '../api/client';
import { useAccess, useAnswers } from '../api/queries';
import type { Active } from '../api/types';
import { daysBetween } from '../figures/days';
import type { Question } from '../state/question';
import { ScopeContext, scopeOf } from '../state/scope';
import { viewOf } from '../views';
import { Problem } from './Problem';

const NEW_EVENTS_MS = 60_000;

/** Learns a tenant's events and days, and then shows the chosen view of it. */
export function Workspace(props: { index: Active; tenant: string; question: Question }) {
  const { index, tenant, question } = props;
  const access = useAccess();
  const request = { op: 'events', tenant, days: index.horizon_days } as const;
  const catalog = useAnswers(index, [request], null, NEW_EVENTS_MS);
  if (!catalog.data || !access.data) {
    const { error, refetch } = catalog.error ? catalog : access;
    return (
      <div className="alone">
        {error ? <Problem error={error} onRetry={refetch} /> : <p className="empty">Loading…</p>}
      </div>
    );
  }
  const { from, through, events = [] } = resultOf(catalog.data.responses[0]);
  const horizon = { from, through };
  if (events.length === 0) {
    return (
      <div className="panel alone">
        <h2>
          No events of <bdi>{tenant}</bdi>
        </h2>
        <p>The index has none in its {daysBetween(horizon)} days. Choose another tenant above.</p>
      </div>
    );
  }
  const { View, usualDays = 30 } = viewOf(question);
  const known = { ...props, access: access.data, horizon, events: events.map((it) => it.event) };
  return (
    <ScopeContext value={scopeOf(known, usualDays)}>
      <View />
    </ScopeContext>
  );
}
