import type { ReactNode } from 'react';
import { resultOf } from '../api/client';
import { useAnswers } from '../api/queries';
import type { Request, Response, Result } from '../api/types';
import { Export } from '../export/Export';
import { useScope } from '../state/scope';
import { Problem } from './Problem';

/** A request, which is added to the chosen tenant, dates and filters. */
export interface Ask {
  label: string;
  request: Request;
}

export interface Answer extends Ask {
  response: Response;
  /** The first of the response's results. */
  result: Result;
  /** The same for the period before, when comparing. */
  before?: Answer;
}

export type Answers = [Answer, ...Answer[]];

interface Props {
  title: string;
  about?: ReactNode;
  asks: Ask[];
  /** Whether it can show the period before. */
  compares?: boolean;
  /** Draws from the answers alone, which lag behind the controls while the next ones load. */
  children: (answers: Answers) => ReactNode;
}

function pair(asks: Ask[], responses: Response[]): Answers {
  const all = asks.map((ask, place) => {
    const response = responses[place] as Response;
    return { ...ask, response, result: resultOf(response) };
  });
  return all as Answers;
}

/** One result: asks for it, and shows it with its notes, or else why there is none. */
export function Panel({ title, about, asks, compares = true, children }: Props) {
  const { index, base, before } = useScope();
  const periods = compares && before ? [{}, { ...before, days: undefined }] : [{}];
  const sent = periods.flatMap((dates) =>
    asks.map(({ label, request }) => ({ label, request: { ...base, ...request, ...dates } })),
  );
  const { data, error, isPlaceholderData, refetch } = useAnswers(
    index,
    sent.map(({ request }) => ({ ...request, table: true })),
    { sent, each: asks.length },
  );
  const all = data && !error ? pair(data.context.sent, data.responses) : [];
  const each = data?.context.each ?? 0;
  const answers = all.slice(0, each).map((it, place) => ({ ...it, before: all[each + place] }));
  const notes = new Set(all.flatMap(({ response }) => response.table?.notes ?? []));
  return (
    <section
      className="panel"
      aria-label={title}
      aria-busy={!error && (!data || isPlaceholderData)}
    >
      <header>
        <div>
          <h2>{title}</h2>
          {about && <p className="hint">{about}</p>}
        </div>
        {answers.length > 0 && <Export title={title} answers={answers} />}
      </header>
      {error && <Problem error={error} onRetry={refetch} />}
      {!error && !data && <p className="empty">Loading…</p>}
      {answers.length > 0 && children(answers as Answers)}
      {[...notes].map((note) => (
        <p className="notice" key={note}>
          {note}
        </p>
      ))}
    </section>
  );
}

export const Empty = () => (
  <p className="empty">Nothing matches. Choose more days, other events or fewer filters.</p>
);
