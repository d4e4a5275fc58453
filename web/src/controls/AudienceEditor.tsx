import { daysBetween } from '../figures/days';
import type { Audience, Term } from '../state/audience';
import { likelyGoal } from '../state/guesses';
import { useScope } from '../state/scope';
import { SpanInputs } from './Dates';
import { EventPicker } from './Events';
import { Add, Input, Remove, Segments, Select } from './fields';
import { PropertyFilters } from './PropertyFilters';

interface Props<T> {
  value: T;
  onChange: (value: T) => void;
  onRemove?: () => void;
}

const VERBS = {
  did: { not: undefined, at_least: undefined },
  'did not': { not: true, at_least: undefined },
  'at least': { not: undefined, at_least: 2 },
  'fewer than': { not: true, at_least: 2 },
};
type Verb = keyof typeof VERBS;

function verbOf({ not, at_least }: Term): Verb {
  if (at_least) return not ? 'fewer than' : 'at least';
  return not ? 'did not' : 'did';
}

function TermEditor({ value, onChange, onRemove }: Required<Props<Term>>) {
  const { span, horizon } = useScope();
  const { event, at_least, days, from, through = span.through } = value;
  const set = (change: Partial<Term>) => onChange({ ...value, ...change });
  const dates = { same: {}, last: { days: daysBetween(span) }, fixed: span };
  const noDates = { days: undefined, from: undefined, through: undefined };
  return (
    <div className="card" role="group" aria-label={`Condition on ${event}`}>
      <div className="line">
        <Select
          label="Did or did not"
          value={verbOf(value)}
          options={(Object.keys(VERBS) as Verb[]).map((verb) => [verb, verb])}
          onChange={(verb) => set(VERBS[verb])}
        />
        {at_least && (
          <Input
            type="number"
            label="Times"
            min={1}
            value={at_least}
            onValid={(it) => set({ at_least: Number(it) })}
          />
        )}
        <EventPicker label="Event" value={event} onChange={(event) => set({ event })} />
        <Remove what={`the condition on ${event}`} onClick={onRemove} />
      </div>
      <div className="line">
        <Select<keyof typeof dates>
          label="When"
          value={days ? 'last' : from ? 'fixed' : 'same'}
          options={[
            ['same', 'in the chosen dates'],
            ['last', 'in the last'],
            ['fixed', 'on its own dates'],
          ]}
          onChange={(it) => set({ ...noDates, ...dates[it] })}
        />
        {days && (
          <>
            <Input
              type="number"
              label="Days"
              min={1}
              max={daysBetween(horizon)}
              value={days}
              onValid={(it) => set({ days: Number(it) })}
            />
            days
          </>
        )}
      </div>
      {from && <SpanInputs value={{ from, through }} onChange={set} />}
      <PropertyFilters value={value.properties} onChange={(properties) => set({ properties })} />
    </div>
  );
}

/** Conditions in groups, nested freely. */
export function AudienceEditor({ value, onChange, onRemove }: Props<Audience>) {
  const { events } = useScope();
  const { join, terms } = value;
  const setTerms = (terms: Audience['terms']) => onChange({ join, terms });
  const unused = [likelyGoal(events), ...events].find(
    (event) => !terms.some((term) => 'event' in term && term.event === event),
  );
  const fresh = { event: unused ?? likelyGoal(events) };
  return (
    <div className={onRemove ? 'stack nested' : 'stack'} role="group" aria-label="Conditions">
      {(terms.length > 1 || onRemove) && (
        <div className="line apart">
          <Segments
            label="Which must hold"
            value={join}
            options={[
              ['and', 'All of these'],
              ['or', 'Any of these'],
            ]}
            onChange={(join) => onChange({ join, terms })}
          />
          {onRemove && <Remove what="the group" onClick={onRemove} />}
        </div>
      )}
      {terms.map((term, place) => {
        const edits = {
          onChange: (it: Term | Audience) => setTerms(terms.with(place, it)),
          onRemove: () => setTerms(terms.toSpliced(place, 1)),
        };
        return 'join' in term ? (
          <AudienceEditor key={place} value={term} {...edits} />
        ) : (
          <TermEditor key={place} value={term} {...edits} />
        );
      })}
      <div className="row">
        <Add onClick={() => setTerms([...terms, fresh])}>condition</Add>
        {terms.length > 0 && (
          <Add
            onClick={() =>
              setTerms([...terms, { join: join === 'or' ? 'and' : 'or', terms: [fresh] }])
            }
          >
            group
          </Add>
        )}
      </div>
    </div>
  );
}
