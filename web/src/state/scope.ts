import { createContext, use } from 'react';
import type { Access, Active, Request } from '../api/types';
import { addDays, daysBetween, type Span } from '../figures/days';
import { chosen, EVERYONE, whereOf } from './audience';
import { go } from './location';
import { type Question, writeQuestion } from './question';

interface Known {
  index: Active;
  access: Access;
  tenant: string;
  /** The tenant's events, commonest first. */
  events: string[];
  horizon: Span;
  question: Question;
}

/** What every view and control works with. */
export function scopeOf(known: Known, usualDays: number) {
  const { tenant, horizon, question } = known;
  const { from, through = horizon.through } = question;
  const days = from ? undefined : Math.min(question.days ?? usualDays, daysBetween(horizon));
  const last = from && through < horizon.through ? through : horizon.through;
  const span = { from: from ?? addDays(last, 1 - (days ?? 1)), through: last };
  const earlier = {
    from: addDays(span.from, -daysBetween(span)),
    through: addDays(span.from, -1),
  };
  const href = (change: Question) => writeQuestion({ ...question, tenant, ...change });
  return {
    ...known,
    properties: known.index.timelines?.properties ?? [],
    /** Undefined if the dates are fixed. */
    days,
    span,
    /** The period before, if it is wanted and the index reaches so far back. */
    before: question.compare && earlier.from >= horizon.from ? earlier : undefined,
    /** The tenant, dates and filters that every request begins with. */
    base: {
      tenant,
      ...(days ? { days } : span),
      where: whereOf(question.who ?? EVERYONE),
      properties: chosen(question.properties),
    } satisfies Request,
    href,
    set: (change: Question) => go(href(change)),
  };
}

export type Scope = ReturnType<typeof scopeOf>;

export const ScopeContext = createContext<Scope | undefined>(undefined);

export function useScope(): Scope {
  const scope = use(ScopeContext);
  if (!scope) throw new Error('no tenant is open');
  return scope;
}
