import type { Audience, Properties, Term } from '../state/audience';
import { spanText } from './days';
import type { Range } from './range';

export type Format = (figure: Range | undefined) => string;

function format(options: Intl.NumberFormatOptions, to = '–'): Format {
  const { format } = new Intl.NumberFormat('en', options);
  return (figure) => {
    if (!figure) return '–';
    return figure[0] === figure[1] ? format(figure[0]) : figure.map(format).join(to);
  };
}

const PERCENT = { style: 'percent', minimumFractionDigits: 1 } as const;

export const count = format({});
export const amount = format({ minimumFractionDigits: 2, maximumFractionDigits: 2 }, ' to ');
export const percent = format(PERCENT);
export const change = format({ ...PERCENT, signDisplay: 'exceptZero' }, ' to ');

const UNITS = [
  ['d', 86_400, Infinity],
  ['h', 3600, 24],
  ['m', 60, 60],
  ['s', 1, 60],
] as const;

/** Seconds, in the two largest units. */
export const duration: Format = (figure) => {
  if (!figure) return '–';
  const parts = UNITS.map(([unit, size, most]) => `${Math.floor(figure[0] / size) % most}${unit}`);
  const first = parts.findIndex((part) => !part.startsWith('0'));
  return first < 0 ? '0s' : parts.slice(first, first + 2).join(' ');
};

export const valueText = (value: string | null) => value ?? '(none)';

export const eventsText = (events: string[]) => events.join(' or ') || 'any event';

export const capital = (text: string) => text.charAt(0).toUpperCase() + text.slice(1);

export const propertiesText = (properties: Properties = {}) =>
  Object.entries(properties)
    .filter(([, values]) => values.length > 0)
    .map(([name, values]) => `${name} is ${values.map(valueText).join(' or ')}`)
    .join(' and ');

function termText({ event, not, at_least, days, from, through, properties }: Term): string {
  const verb = not && !at_least ? 'did not do' : 'did';
  const where = propertiesText(properties);
  return [
    `${verb} ${event}`,
    at_least && `${not ? 'fewer than' : 'at least'} ${at_least} times`,
    where && `where ${where}`,
    days && `in the last ${days} days`,
    from && through && `on ${spanText({ from, through })}`,
  ]
    .filter(Boolean)
    .join(' ');
}

/** Such as "did Search and (did Lead or did Purchase)". It is empty for everyone. */
export function audienceText({ join, terms }: Audience): string {
  const texts = terms.map((term) => {
    if (!('join' in term)) return termText(term);
    return term.terms.length > 1 ? `(${audienceText(term)})` : audienceText(term);
  });
  return texts.filter(Boolean).join(` ${join} `);
}
