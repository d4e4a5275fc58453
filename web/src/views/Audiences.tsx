import { OverTime } from '../charts/OverTime';
import { Stats } from '../charts/Stats';
import { Table } from '../charts/Table';
import { UpSet } from '../charts/UpSet';
import { Periods, Properties, Who } from '../controls/common';
import { EventList } from '../controls/Events';
import { Field } from '../controls/fields';
import { Ids } from '../export/Ids';
import { share, usersOf } from '../figures/range';
import { rowsOf } from '../figures/rows';
import { eventsText, percent } from '../figures/text';
import { Layout } from '../shell/Layout';
import { Panel } from '../shell/Panel';
import { useScope } from '../state/scope';
import { Others, Overlap } from './Overlap';
import { Breakdown, filtersText, orAny, USERS } from './parts';

const MOST_SETS = 12;

function Size() {
  const { question, base } = useScope();
  const audience = {
    label: 'Audience',
    request: { op: 'count', by: question.by || undefined },
  } as const;
  const everyone = {
    label: 'Everyone',
    request: { op: 'count', where: undefined, properties: undefined },
  } as const;
  return (
    <Panel
      title="Audience"
      about={filtersText(question) || 'Everyone who did anything. Add a condition to narrow it.'}
      asks={base.where || base.properties ? [audience, everyone] : [audience]}
    >
      {([part, whole = part]) => (
        <>
          <div className="row apart">
            <Stats
              row={{
                label: part.label,
                now: { part: part.result, whole: whole.result },
                before: part.before && { part: part.before.result, whole: whole.before?.result },
              }}
              measures={[
                { name: 'Users', of: (it) => usersOf(it.part) },
                {
                  name: 'Of all active users',
                  of: (it) => share(usersOf(it.part), usersOf(it.whole)),
                  format: percent,
                },
              ]}
            />
            <Ids />
          </div>
          <Breakdown answer={part} measures={[USERS]} />
        </>
      )}
    </Panel>
  );
}

export function Audiences() {
  const { question, set } = useScope();
  const { every = 'day', often = [], by } = question;
  return (
    <Layout
      controls={
        <>
          <Who />
          <Properties of="events" by={by} />
          <Others />
          <Periods value={every} />
          <Field label="Frequency of">
            <EventList label="Frequency of" value={often} onChange={(it) => set({ often: it })} />
          </Field>
        </>
      }
    >
      <Size />
      <Overlap />
      <Panel
        title="Commonest sets of events"
        about="Each row is the users who did exactly the dotted events, and no others."
        compares={false}
        asks={[
          { label: 'Sets', request: { op: 'sets', limit: MOST_SETS } },
          { label: 'Events', request: { op: 'events' } },
        ]}
      >
        {(answers) => <UpSet answers={answers} />}
      </Panel>
      <div className="pair">
        <Panel
          title="Trend"
          about={`The users who meet the conditions in each ${every}.`}
          asks={[{ label: 'Audience', request: { op: 'count', every, by: by || undefined } }]}
        >
          {(answers) => <OverTime answers={answers} measure={USERS} />}
        </Panel>
        <Panel
          title="Frequency"
          about={`How often they did ${eventsText(often)}.`}
          asks={[{ label: 'Frequency', request: { op: 'frequency', of: orAny(often), up_to: 8 } }]}
        >
          {([answer]) => (
            <Table
              heading="Times"
              rows={rowsOf(
                answer,
                (it) => it.frequency,
                (it) => `${it.at_least} or more`,
              )}
              measures={[USERS]}
              main={USERS}
            />
          )}
        </Panel>
      </div>
    </Layout>
  );
}
