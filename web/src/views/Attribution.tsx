import { Stats } from '../charts/Stats';
import { limitOf, limitText, Properties, TimeLimit, Who } from '../controls/common';
import { EventList, EventPicker } from '../controls/Events';
import { Field, Segments } from '../controls/fields';
import { range, share, sumOf } from '../figures/range';
import { type Measure, wholeOf } from '../figures/rows';
import { amount, percent } from '../figures/text';
import { Layout } from '../shell/Layout';
import { type Answer, Panel } from '../shell/Panel';
import { likelyGoal, likelySource } from '../state/guesses';
import { useScope } from '../state/scope';
import { Breakdown, filtersText, orAny, USERS } from './parts';

const CREDITED = {
  name: 'Conversions',
  of: (it) => range(it.conversions, it.conversions_at_most),
} satisfies Measure;
const VALUE: Measure = { name: 'Value', of: sumOf, format: amount };
const UNTOUCHED: Measure = {
  name: 'With no touch',
  of: (it) => range(it.unattributed, it.unattributed_at_most),
};

function Results({ answer }: { answer: Answer }) {
  const value = answer.result.sum === undefined ? [] : [VALUE];
  const part: Measure = {
    name: 'Share',
    of: (it) => share(CREDITED.of(it), CREDITED.of(answer.result)),
    format: percent,
  };
  return (
    <>
      <Stats row={wholeOf(answer)} measures={[CREDITED, USERS, ...value, UNTOUCHED]} />
      <Breakdown answer={answer} measures={[CREDITED, part, USERS, ...value]} />
    </>
  );
}

export function Attribution() {
  const { question, events, properties, set } = useScope();
  const { conversion = likelyGoal(events), touch = events.slice(0, 1) } = question;
  const { lookback = '7d', model = 'last', by = likelySource(properties) } = question;
  const request = {
    op: 'attribution',
    conversion,
    touch: orAny(touch) ?? events,
    within: limitOf(lookback),
    model,
    by: by || undefined,
  } as const;
  return (
    <Layout
      controls={
        <>
          <Field label="Conversion">
            <div className="line">
              <EventPicker
                label="Conversion"
                value={conversion}
                onChange={(it) => set({ conversion: it })}
              />
            </div>
          </Field>
          <Field label="Touches" hint="The earlier events that can get the credit.">
            <EventList label="Touches" value={touch} onChange={(it) => set({ touch: it })} />
          </Field>
          <Field label="Credit goes to">
            <Segments
              label="Model"
              value={model}
              options={[
                ['last', 'The last touch'],
                ['first', 'The first touch'],
              ]}
              onChange={(it) => set({ model: it })}
            />
            <TimeLimit
              label="Time before the conversion"
              value={lookback}
              onChange={(it) => set({ lookback: it })}
            />
          </Field>
          <Properties of="touches" by={by} />
          <Who />
        </>
      }
    >
      <Panel
        title="Attribution"
        about={`Each ${conversion} is credited to the user’s ${model} ${touch.join(' or ') || 'event'} ${limitText(lookback)} before it.${filtersText(question)}`}
        asks={[{ label: 'Attribution', request }]}
      >
        {([answer]) => <Results answer={answer} />}
      </Panel>
    </Layout>
  );
}
