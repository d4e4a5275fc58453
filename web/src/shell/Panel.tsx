import { memo, type ReactNode } from 'react';
import { resultOf } from '../api/client';
import { useAnswers } from '../api/queries';
import type { Request, Response, Result } from '../api/types';
import { Export } from '../export/Export';
import { useScope } from '../state/scope';
import { notesOf } from './notes';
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

/** The responses are to the asks of each period in turn. */
function answersOf(periods: Ask[][], responses: Response[]): Answers {
  const [now = [], before] = periods.map((asks, period) =>
    asks.map((ask, place) => {
      const response = responses[period * asks.length + place] as Response;
      return { ...ask, response, result: resultOf(response) };
    }),
  );
  return now.map((answer, place) => ({ ...answer, before: before?.[place] })) as Answers;
}

/** Drawing the old answers again would only delay the request for the new ones. */
const Drawing = memo(
  (props: { answers: Answers; draw: Props['children']; isOld: boolean }) =>
    props.draw(props.answers),
  (_, next) => next.isOld,
);

/** One result: asks for it, and shows it with its notes, or else why there is none. */
export function Panel({ title, about, asks, compares = true, children }: Props) {
  const { index, base, before } = useScope();
  const dates = compares && before ? [{}, { ...before, days: undefined }] : [{}];
  const periods = dates.map((it) =>
    asks.map(({ label, request }) => ({ label, request: { ...base, ...request, ...it } })),
  );
  const requests = periods.flat().map(({ request }) => request);
  const { data, error, isPlaceholderData, refetch } = useAnswers(index, requests, periods);
  const shown = error ? undefined : data;
  const answers = shown && answersOf(shown.context, shown.responses);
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
        {!error && <Export title={title} asks={periods.flat()} />}
      </header>
      {error && <Problem error={error} onRetry={refetch} />}
      {!error && !data && <p className="empty">Loading…</p>}
      {answers && <Drawing answers={answers} draw={children} isOld={isPlaceholderData} />}
      {[...new Set(shown?.responses.flatMap(notesOf))].map((note) => (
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
