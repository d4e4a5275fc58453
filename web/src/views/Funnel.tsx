import type { Figures } from '../api/types';
import { FunnelChart } from '../charts/FunnelChart';
import { Stats } from '../charts/Stats';
import { Table } from '../charts/Table';
import { limitOf, limitText, NO_LIMIT, Properties, TimeLimit, Who } from '../controls/common';
import { Field, Link } from '../controls/fields';
import { Steps } from '../controls/Steps';
import { range, rest, share, usersOf } from '../figures/range';
import { groupsOf, type Measure, wholeOf } from '../figures/rows';
import { duration, percent, propertiesText } from '../figures/text';
import { Layout } from '../shell/Layout';
import { type Answer, Empty, Panel } from '../shell/Panel';
import { allOf, chosen } from '../state/audience';
import { likelySteps } from '../state/guesses';
import type { Step } from '../state/question';
import { useScope } from '../state/scope';
import { filtersText } from './parts';

// These measure a funnel at its last step. A step's row is the funnel up to there.
const at = ({ steps }: Figures, place: number) => usersOf(steps?.at(place));
const later = (of: Measure['of']) => (it: Figures) => (it.steps?.[1] ? of(it) : undefined);

const ENTERED: Measure = { name: 'Entered', of: (it) => at(it, 0) };
const CONVERTED: Measure = { name: 'Converted', of: (it) => at(it, -1) };
const REACHED: Measure = { ...CONVERTED, name: 'Users' };
const RATE: Measure = {
  name: 'Conversion',
  of: later((it) => share(at(it, -1), at(it, 0))),
  format: percent,
};
const DROPPED: Measure = { name: 'Dropped off', of: later((it) => rest(at(it, -2), at(it, -1))) };
const KEPT: Measure = {
  name: 'Of the step before',
  of: later((it) => share(at(it, -1), at(it, -2))),
  format: percent,
};
const TIME: Measure = {
  name: 'Median time to convert',
  of: ({ steps }) => {
    const seconds = steps?.at(-1)?.median_seconds;
    return typeof seconds === 'number' ? range(seconds) : undefined;
  },
  format: duration,
};

/** Opens the retention of those who did the steps, having begun with these properties. */
function ComeBack({ steps, group }: { steps: Step[]; group?: Step['properties'] }) {
  const { question, href } = useScope();
  const terms = steps.map(({ event, properties }, place) => ({
    event,
    // As in the funnel, filters and groups look only at the first step.
    properties: chosen(place ? properties : { ...question.properties, ...properties, ...group }),
  }));
  const retention = href({
    view: 'retention',
    cohort: allOf(...terms),
    start: steps.slice(-1).map(({ event }) => event),
    return: undefined,
    first_time: undefined,
    properties: undefined,
    by: undefined,
  });
  return <Link href={retention}>Do they come back?</Link>;
}

function Results({ answer, steps }: { answer: Answer; steps: Step[] }) {
  const { result, before, request } = answer;
  const { by } = request;
  if (at(result, 0)[1] === 0) return <Empty />;
  const rows = (result.steps ?? []).map(({ event }, place) => ({
    label: `${place + 1}. ${event}`,
    now: { steps: result.steps?.slice(0, place + 1) },
    before: before && { steps: before.result.steps?.slice(0, place + 1) },
  }));
  const time = request.timing ? [TIME] : [];
  return (
    <>
      <div className="row apart">
        <Stats row={wholeOf(answer)} measures={[RATE, ENTERED, CONVERTED, ...time]} />
        {!by && <ComeBack steps={steps} />}
      </div>
      {by && (
        <Table
          heading={by}
          rows={groupsOf(answer)}
          measures={[RATE, ENTERED, CONVERTED, ...time]}
          main={RATE}
          ranked
          action={({ now }) => <ComeBack steps={steps} group={{ [by]: [now.value] }} />}
        />
      )}
      {by && <p className="hint">A user who entered with more than one {by} counts in each.</p>}
      {by && <h3>All groups together</h3>}
      <FunnelChart steps={rows.map(({ label, now }) => ({ label, users: at(now, -1) }))} />
      <Table<Figures>
        heading="Step"
        rows={rows}
        measures={[REACHED, RATE, KEPT, DROPPED, ...time]}
        main={REACHED}
      />
    </>
  );
}

function stepText({ event, properties, within }: Step, place: number): string {
  const own = [propertiesText(properties), place > 0 && within && limitText(within)].filter(
    Boolean,
  );
  return own.length > 0 ? `${event} (${own.join(', ')})` : event;
}

export function Funnel() {
  const { index, question, events, set } = useScope();
  const steps: Step[] = question.steps ?? likelySteps(events).map((event) => ({ event }));
  const { within = index.timelines ? '1d' : NO_LIMIT, by } = question;
  const request = {
    op: 'funnel',
    steps: steps.map((step, place) => {
      const own = { properties: chosen(step.properties), within: place ? step.within : undefined };
      return own.properties || own.within ? { event: step.event, ...own } : step.event;
    }),
    within: limitOf(within),
    timing: index.timelines && true,
    by: by || undefined,
  } as const;
  const order = steps.map(stepText).join(', then ');
  return (
    <Layout
      controls={
        <>
          <Field label="Steps">
            <Steps steps={steps} onChange={(it) => set({ steps: it })} />
          </Field>
          <Field label="Time to convert">
            <TimeLimit
              label="Time to convert"
              value={within}
              onChange={(it) => set({ within: it })}
            />
          </Field>
          <Properties of="first steps" by={by} />
          <Who />
        </>
      }
    >
      <Panel
        title="Funnel"
        about={`Users who did ${order}, ${limitText(within)}.${filtersText(question)}`}
        asks={[{ label: 'Funnel', request }]}
      >
        {([answer]) => <Results answer={answer} steps={steps} />}
      </Panel>
    </Layout>
  );
}
