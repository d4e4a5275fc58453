import type { Figures, Request } from '../api/types';
import { OverTime } from '../charts/OverTime';
import { Table } from '../charts/Table';
import { Periods, Properties, Who } from '../controls/common';
import { EventList } from '../controls/Events';
import { Field, Segments, Select } from '../controls/fields';
import { groupsOf, wholeOf } from '../figures/rows';
import { Layout } from '../shell/Layout';
import { type Ask, Panel } from '../shell/Panel';
import { useScope } from '../state/scope';
import { EVENTS, filtersText, orAny, USERS } from './parts';

export function Trends() {
  const { question, events: known, set } = useScope();
  const { events = known.slice(0, 3), every = 'day', measure = 'users', rolling } = question;
  const by = question.by || undefined;

  function asks(series: Request): Ask[] {
    const lines = events.length > 0 ? events.map((event) => [event]) : [[]];
    return lines.map((line) => ({
      label: line[0] ?? 'Any event',
      request: {
        ...(measure === 'users'
          ? { op: 'count', any: orAny(line) }
          : { op: 'frequency', of: orAny(line), up_to: 1 }),
        ...series,
        by,
      },
    }));
  }
  const measureOf = ({ request }: Ask) => (request.op === 'count' ? USERS : EVENTS);
  const period = rolling ? `the ${rolling} days up to each ${every}` : `each ${every}`;

  return (
    <Layout
      controls={
        <>
          <Field label="Events">
            <EventList label="Events" value={events} onChange={(it) => set({ events: it })} />
          </Field>
          <Field label="Count">
            <Segments
              label="What to count"
              value={measure}
              options={[
                ['users', 'Users'],
                ['events', 'Events'],
              ]}
              onChange={(it) => set({ measure: it })}
            />
          </Field>
          <Periods value={every} />
          <Field label="Each point covers">
            <Select
              label="Each point covers"
              value={String(rolling ?? '')}
              options={[
                ['', `its own ${every}`],
                ['7', 'the last 7 days'],
                ['30', 'the last 30 days'],
              ]}
              onChange={(it) => set({ rolling: Number(it) || undefined })}
            />
          </Field>
          <Properties of="events" by={by} />
          <Who />
        </>
      }
    >
      <Panel
        title="Trend"
        about={`The ${measure} in ${period}.${filtersText(question)}`}
        asks={asks({ every, rolling })}
      >
        {(answers) => <OverTime answers={answers} measure={measureOf(answers[0])} />}
      </Panel>
      <Panel
        title="Totals"
        about="Over all the dates, in which a user counts once."
        asks={asks({})}
      >
        {(answers) => {
          const rows = answers.flatMap((answer) => [
            wholeOf(answer),
            ...groupsOf(answer).map((it) => ({ ...it, label: `${answer.label}: ${it.label}` })),
          ]);
          const main = measureOf(answers[0]);
          return <Table<Figures> heading="Event" rows={rows} measures={[main]} main={main} />;
        }}
      </Panel>
    </Layout>
  );
}
