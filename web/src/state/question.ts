import * as v from 'valibot';
import { Audience, Count, Day, Properties } from './audience';

const Names = v.array(v.string());
const Step = v.object({
  event: v.string(),
  within: v.optional(v.string()),
  properties: v.optional(Properties),
});
export type Step = v.InferOutput<typeof Step>;

/** These stand in the URL as they are. */
const TEXTS = {
  view: v.string(),
  tenant: v.string(),
  from: Day,
  through: Day,
  by: v.string(),
  every: v.picklist(['day', 'week', 'month']),
  measure: v.picklist(['users', 'events']),
  within: v.string(),
  conversion: v.string(),
  lookback: v.string(),
  model: v.picklist(['last', 'first']),
};

/** And these as JSON. */
const VALUES = {
  days: Count,
  compare: v.boolean(),
  properties: Properties,
  who: Audience,
  others: v.array(Audience),
  often: Names,
  events: Names,
  rolling: Count,
  steps: v.pipe(v.array(Step), v.nonEmpty()),
  start: Names,
  return: Names,
  first_time: v.boolean(),
  cohort: Audience,
  path: Names,
  from_start: v.boolean(),
  touch: Names,
  of: Names,
};

type Fields = typeof TEXTS & typeof VALUES;

/** All that a person has chosen. A view has a default for whatever is missing. */
export type Question = { [Name in keyof Fields]?: v.InferOutput<Fields[Name]> };

/** Passes over what it cannot read, so that a damaged link still opens. */
export function readQuestion(search: string): Question {
  const parameters = new URLSearchParams(search);
  const entries = Object.entries({ ...TEXTS, ...VALUES }).flatMap(([name, schema]) => {
    const text = parameters.get(name);
    if (text === null) return [];
    try {
      return [[name, v.parse(schema, name in TEXTS ? text : JSON.parse(text))]];
    } catch {
      return [];
    }
  });
  return Object.fromEntries(entries);
}

export function writeQuestion(question: Question): string {
  const entries = Object.entries(question)
    .filter(([, value]) => value !== undefined && value !== false)
    .map(([name, value]) => [name, typeof value === 'string' ? value : JSON.stringify(value)]);
  return `?${new URLSearchParams(entries)}`;
}
