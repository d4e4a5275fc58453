// The controls that several views have.

import type { Every } from '../api/types';
import { capital } from '../figures/text';
import { EVERYONE } from '../state/audience';
import { useScope } from '../state/scope';
import { AudienceEditor } from './AudienceEditor';
import { Field, Segments, Select } from './fields';
import { PropertyFilters } from './PropertyFilters';

export function Who() {
  const { question, set } = useScope();
  const { who = EVERYONE } = question;
  return (
    <Field label="Users who">
      {who.terms.length === 0 && <p className="hint">Did anything in these dates.</p>}
      <AudienceEditor value={who} onChange={(it) => set({ who: it.terms[0] && it })} />
    </Field>
  );
}

/** `of` names the events whose properties count. */
export function Properties({ of, by }: { of: string; by: string | undefined }) {
  const { index, question, properties, set } = useScope();
  const filters = (
    <PropertyFilters value={question.properties} onChange={(it) => set({ properties: it })} />
  );
  if (properties.length === 0 && !by && !question.properties) {
    return (
      <Field label="Properties">
        <p className="hint">
          This index has none to filter or break down by. Build it with{' '}
          <code>--property COLUMN</code>
          {!index.timelines && (
            <>
              {' '}
              and <code>--reset-options</code>
            </>
          )}
          .
        </p>
      </Field>
    );
  }
  return (
    <>
      <Field label="Break down by">
        <Segments
          label="Property"
          value={by ?? ''}
          options={[['', 'Nothing'], ...properties.map((it) => [it, it] as const)]}
          onChange={(by) => set({ by })}
        />
      </Field>
      <Field label={`Only ${of} with`}>{filters}</Field>
    </>
  );
}

const PERIODS: Every[] = ['day', 'week', 'month'];

export function Periods({ value }: { value: Every }) {
  const { set } = useScope();
  return (
    <Field label="Every">
      <Segments
        label="Period"
        value={value}
        options={PERIODS.map((it) => [it, capital(it)])}
        onChange={(every) => set({ every })}
      />
    </Field>
  );
}

export const NO_LIMIT = 'any';

const LIMITS = new Map([
  ['5m', '5 minutes'],
  ['30m', '30 minutes'],
  ['1h', '1 hour'],
  ['6h', '6 hours'],
  ['1d', '1 day'],
  ['3d', '3 days'],
  ['7d', '7 days'],
  ['14d', '14 days'],
  ['30d', '30 days'],
  [NO_LIMIT, 'any time'],
]);

export const limitOf = (within: string) => (within === NO_LIMIT ? undefined : within);

export const limitText = (within: string) => `within ${LIMITS.get(within) ?? within}`;

export function TimeLimit(props: { label: string; value: string; onChange: (it: string) => void }) {
  const hasTimes = useScope().index.timelines?.has_times;
  const limits = [...LIMITS.keys()].filter((it) => hasTimes || !/[mh]$/.test(it));
  return <Select {...props} options={limits.map((it) => [it, limitText(it)])} />;
}
