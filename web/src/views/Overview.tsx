import type { Response } from '../api/types';
import { OverTime } from '../charts/OverTime';
import { Stats } from '../charts/Stats';
import { Table } from '../charts/Table';
import { Link } from '../controls/fields';
import { spanText, timeText } from '../figures/days';
import { rowsOf, wholeOf } from '../figures/rows';
import { capital } from '../figures/text';
import { Layout } from '../shell/Layout';
import { Panel } from '../shell/Panel';
import { allOf } from '../state/audience';
import { likelyGoal, likelySource } from '../state/guesses';
import { type Question, writeQuestion } from '../state/question';
import { useScope } from '../state/scope';
import { USERS } from './parts';

/** The overview has no controls for filters, so it takes none from other views. */
const UNFILTERED = { where: undefined, properties: undefined };

function useFreshLink() {
  const { tenant, question } = useScope();
  const { days, from, through } = question;
  return (asked: Question) => writeQuestion({ tenant, days, from, through, ...asked });
}

function Starts() {
  const { events, properties } = useScope();
  const href = useFreshLink();
  const goal = likelyGoal(events);
  const by = likelySource(properties);
  const starts: [string, string, Question][] = [
    [
      'Funnel',
      by ? `Which ${by} converts best?` : 'Where do users drop off?',
      { view: 'funnel', by },
    ],
    ['Retention', `Do users come back after ${goal}?`, { view: 'retention', start: [goal] }],
    [
      'Audiences',
      `Who has not done ${goal}?`,
      { view: 'audiences', who: allOf({ event: goal, not: true }) },
    ],
    ['Next steps', `What follows ${events[0]}?`, { view: 'next' }],
  ];
  return (
    <div className="starts">
      {starts.map(([view, text, question]) => (
        <Link key={view} href={href(question)}>
          <span className="hint">{view}</span>
          <strong>{text}</strong>
        </Link>
      ))}
    </div>
  );
}

function Freshness({ response }: { response: Response }) {
  const { index, horizon, properties } = useScope();
  const time = (it?: string | null) => it && timeText(it, index.timezone);
  const notLive = response.not_live_reason ?? index.not_live_reason;
  const facts = {
    Live: response.live
      ? 'Yes. New events count as they arrive.'
      : `No. ${capital(notLive ?? 'figures change with the next build')}.`,
    'Fresh through': time(response.fresh_through ?? index.complete_until) ?? index.as_of,
    Loaded: time(index.activated_at),
    Days: `${spanText(horizon)}, in ${index.timezone}`,
    Properties: properties.join(', ') || 'None',
    Generation: response.generation,
  };
  return (
    <dl className="facts">
      {Object.entries(facts).map(
        ([name, fact]) =>
          fact && (
            <div key={name}>
              <dt>{name}</dt>
              <dd>{fact}</dd>
            </div>
          ),
      )}
    </dl>
  );
}

export function Overview() {
  const href = useFreshLink();
  const count = { label: 'Active users', request: { op: 'count', ...UNFILTERED } } as const;
  return (
    <Layout>
      <Starts />
      <Panel
        title="Active users each day"
        asks={[{ ...count, request: { ...count.request, every: 'day' } }]}
      >
        {(answers) => <OverTime answers={answers} measure={USERS} />}
      </Panel>
      <div className="pair">
        <Panel
          title="Active users"
          about="Each user counts once, whatever they did."
          asks={[count]}
        >
          {([answer]) => (
            <>
              <Stats row={wholeOf(answer)} measures={[USERS]} />
              <Freshness response={answer.response} />
            </>
          )}
        </Panel>
        <Panel
          title="Top events"
          asks={[{ label: 'Events', request: { op: 'events', ...UNFILTERED } }]}
        >
          {([answer]) => (
            <Table
              heading="Event"
              rows={rowsOf(
                answer,
                (it) => it.events?.slice(0, 100),
                (it) => it.event,
              )}
              measures={[USERS]}
              main={USERS}
              label={({ label }) => (
                <Link href={href({ view: 'trends', events: [label] })}>{label}</Link>
              )}
            />
          )}
        </Panel>
      </div>
    </Layout>
  );
}
