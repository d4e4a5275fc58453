import type { Figures } from '../api/types';
import { Stats } from '../charts/Stats';
import { Table } from '../charts/Table';
import { Properties, Who } from '../controls/common';
import { EventPicker } from '../controls/Events';
import { Check, Field, Link, Remove } from '../controls/fields';
import { share, usersOf } from '../figures/range';
import { groupsOf, type Measure, rowsOf, wholeOf } from '../figures/rows';
import { percent } from '../figures/text';
import { Layout } from '../shell/Layout';
import { type Answer, Panel } from '../shell/Panel';
import { useScope } from '../state/scope';
import { filtersText, USERS } from './parts';

const EVENTS_BY_GROUP = 4;

function Results({ answer }: { answer: Answer }) {
  const { href } = useScope();
  const { result, request } = answer;
  const path = request.prefix?.map(String) ?? [];
  const rows = rowsOf(
    answer,
    (it) => it.next,
    (it) => it.event,
  );
  const ofPath: Measure = {
    name: 'Share',
    of: (it) => share(usersOf(it), usersOf(result)),
    format: percent,
  };
  const byGroup = rows.slice(0, EVENTS_BY_GROUP).map(({ label }) => ({
    name: `Then ${label}`,
    of: (group: Figures) =>
      share(usersOf(group.next?.find((it) => it.event === label)), usersOf(group)),
    format: percent,
  }));
  return (
    <>
      <Stats row={wholeOf(answer)} measures={[{ ...USERS, name: 'Users on this path' }]} />
      {rows.length === 0 ? (
        <p className="empty">No one did anything next. Remove a step, or choose more days.</p>
      ) : (
        <Table<Figures>
          heading="Next event"
          rows={rows}
          measures={[USERS, ofPath]}
          main={USERS}
          label={({ label }) => <Link href={href({ path: [...path, label] })}>{label}</Link>}
        />
      )}
      {request.by && (
        <Table<Figures>
          heading={request.by}
          rows={groupsOf(answer)}
          measures={[USERS, ...byGroup]}
          main={USERS}
        />
      )}
    </>
  );
}

export function Next() {
  const { question, events, set } = useScope();
  const { path = events.slice(0, 1), from_start, by } = question;
  const place =
    path.length > 0 ? `straight after ${path.join(' → ')}` : from_start ? 'first' : 'at all';
  return (
    <Layout
      controls={
        <>
          <Field label="Path">
            {path.map((event, at) => (
              <div className="line" key={at}>
                <span className="ordinal">{at + 1}</span>
                <EventPicker
                  label={`Event of step ${at + 1}`}
                  value={event}
                  onChange={(it) => set({ path: path.with(at, it) })}
                />
                <Remove
                  what={`step ${at + 1}`}
                  onClick={() => set({ path: path.toSpliced(at, 1) })}
                />
              </div>
            ))}
            <div className="line">
              <EventPicker
                label="Add a step"
                placeholder="Add a step"
                onChange={(it) => set({ path: [...path, it] })}
              />
            </div>
            <Check
              label="From the user’s first event"
              value={from_start}
              onChange={(it) => set({ from_start: it })}
            />
          </Field>
          <Properties of="events" by={by} />
          <Who />
        </>
      }
    >
      <Panel
        title="Next steps"
        about={`What users did ${place}. Choose an event to follow the path further.${filtersText(question)}`}
        asks={[
          {
            label: 'Next steps',
            request: { op: 'next', prefix: path, from_start, by: by || undefined },
          },
        ]}
      >
        {([answer]) => <Results answer={answer} />}
      </Panel>
    </Layout>
  );
}
