import { OverTime } from '../charts/OverTime';
import { Stats } from '../charts/Stats';
import { Periods, Properties, Who } from '../controls/common';
import { EventList } from '../controls/Events';
import { Field } from '../controls/fields';
import { range, sumOf } from '../figures/range';
import { type Measure, wholeOf } from '../figures/rows';
import { amount, eventsText } from '../figures/text';
import { Layout } from '../shell/Layout';
import { Panel } from '../shell/Panel';
import { useScope } from '../state/scope';
import { Breakdown, filtersText, orAny } from './parts';

const summary = (name: string, field: 'avg' | 'min' | 'max'): Measure => ({
  name,
  of: ({ [field]: figure }) => (typeof figure === 'number' ? range(figure) : undefined),
  format: amount,
});

const SUM: Measure = { name: 'Sum', of: sumOf, format: amount };
const OTHERS: Measure[] = [
  { name: 'Values', of: (it) => range(it.count, it.count_at_most) },
  summary('Mean', 'avg'),
  summary('Least', 'min'),
  summary('Greatest', 'max'),
];

export function Values() {
  const { index, question, set } = useScope();
  const { of = [], every = 'day', by } = question;
  const request = { op: 'values', of: orAny(of), by: by || undefined } as const;
  return (
    <Layout
      controls={
        <>
          <Field label="Values of">
            <EventList label="Values of" value={of} onChange={(it) => set({ of: it })} />
          </Field>
          <Periods value={every} />
          <Properties of="events" by={by} />
          <Who />
        </>
      }
    >
      <Panel
        title="Values"
        about={`The numbers, such as prices, that came with ${eventsText(of)}.${filtersText(question)}`}
        asks={[{ label: 'Values', request }]}
      >
        {([answer]) => (
          <>
            <Stats row={wholeOf(answer)} measures={[SUM, ...OTHERS]} />
            <Breakdown answer={answer} measures={[SUM, ...OTHERS]} />
          </>
        )}
      </Panel>
      {index.timelines?.has_values && (
        <Panel title="Sum over time" asks={[{ label: 'Sum', request: { ...request, every } }]}>
          {(answers) => <OverTime answers={answers} measure={SUM} />}
        </Panel>
      )}
    </Layout>
  );
}
