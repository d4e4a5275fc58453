import type { Every } from '../api/types';

/** Some days in a row, each as YYYY-MM-DD. */
export interface Span {
  from: string;
  through: string;
}

const DAY_MS = 86_400_000;

export const addDays = (day: string, days: number) =>
  new Date(Date.parse(day) + days * DAY_MS).toISOString().slice(0, 10);

/** Counts both ends. */
export const daysBetween = ({ from, through }: Span) =>
  (Date.parse(through) - Date.parse(from)) / DAY_MS + 1;

export function endsPeriod(day: string, every: Every): boolean {
  const next = new Date(addDays(day, 1));
  return { day: true, week: next.getUTCDay() === 1, month: next.getUTCDate() === 1 }[every];
}

const short = new Intl.DateTimeFormat('en', { month: 'short', day: 'numeric', timeZone: 'UTC' });
const full = new Intl.DateTimeFormat('en', { dateStyle: 'medium', timeZone: 'UTC' });

export const dayText = (day: string) => short.format(new Date(day));

export const spanText = ({ from, through }: Span) =>
  full.formatRange(new Date(from), new Date(through));

export const timeText = (time: string, timeZone: string) =>
  `${new Date(time).toLocaleString('en', { dateStyle: 'medium', timeStyle: 'short', timeZone })} ${timeZone}`;
