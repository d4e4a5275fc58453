import * as v from 'valibot';
import type { Where } from '../api/types';

export const Count = v.pipe(v.number(), v.integer(), v.minValue(1));
export const Day = v.pipe(
  v.string(),
  v.isoDate(),
  v.check((day) => !Number.isNaN(Date.parse(day))),
);
export const Properties = v.record(v.string(), v.array(v.nullable(v.string())));
export type Properties = v.InferOutput<typeof Properties>;

const Term = v.object({
  event: v.string(),
  not: v.optional(v.boolean()),
  at_least: v.optional(Count),
  days: v.optional(Count),
  from: v.optional(Day),
  through: v.optional(Day),
  properties: v.optional(Properties),
});
export type Term = v.InferOutput<typeof Term>;

/** A `where` in the form that is edited. */
export interface Audience {
  join: 'and' | 'or';
  terms: (Term | Audience)[];
}

export const Audience: v.GenericSchema<Audience> = v.object({
  join: v.picklist(['and', 'or']),
  terms: v.array(v.union([Term, v.lazy(() => Audience)])),
});

export const EVERYONE: Audience = { join: 'and', terms: [] };

export const allOf = (...terms: Audience['terms']): Audience => ({
  join: 'and',
  terms: terms.flatMap((term) => ('join' in term && term.join === 'and' ? term.terms : [term])),
});

/** Leaves out the properties that have no value chosen yet, which would match nothing. */
export function chosen(properties: Properties = {}): Properties | undefined {
  const entries = Object.entries(properties).filter(([, values]) => values.length > 0);
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

/** Undefined stands for everyone. */
export function whereOf(part: Term | Audience): Where | undefined {
  if ('join' in part) {
    const terms = part.terms.map(whereOf).filter((term) => term !== undefined);
    if (terms.length <= 1) return terms[0];
    return part.join === 'and' ? { and: terms } : { or: terms };
  }
  const { not, event, ...rest } = part;
  const own = { ...rest, properties: chosen(rest.properties) };
  const term = Object.values(own).some(Boolean) ? { event, ...own } : event;
  return not ? { not: term } : term;
}
