import type { Result } from '../api/types';
import { addDays, dayText, endsPeriod, spanText } from '../figures/days';
import { groupIn, largestGroups, type Measure } from '../figures/rows';
import { capital, valueText } from '../figures/text';
import type { Answer, Answers } from '../shell/Panel';
import { type Line, Lines, MOST_LINES } from './Lines';

/** A line for each answer, or for each of their largest groups. */
export function OverTime({ answers, measure }: { answers: Answers; measure: Measure }) {
  const [{ request, response, result, before }] = answers;
  const { every = 'day', rolling } = request;

  function linesOf(answer: Answer): Line[] {
    const line = (label: string, of: (result: Result) => Line['points'][number]) => ({
      label,
      points: answer.response.results.map(of),
      before: answer.before?.response.results.slice(0, response.results.length).map(of),
    });
    if (!request.by) return [line(answer.label, measure.of)];
    return largestGroups(answer.response.results, measure).map((value) =>
      line(`${answers.length > 1 ? `${answer.label}: ` : ''}${valueText(value)}`, (result) => {
        const group = groupIn(result, value);
        return group && measure.of(group);
      }),
    );
  }

  const all = answers.map(linesOf);
  const lines = all.flatMap((it) => it.slice(0, Math.max(1, Math.floor(MOST_LINES / all.length))));
  const places = response.results.map((result, place) => () => {
    const earlier = before?.response.results[place];
    return {
      tick: dayText(rolling ? result.through : result.from),
      name: spanText(result),
      before: earlier && spanText(earlier),
    };
  });
  const edges = [addDays(result.from, -1), response.results.at(-1)?.through ?? result.through];
  const isCut = !rolling && !edges.every((day) => endsPeriod(day, every));
  return (
    <>
      <Lines
        xLabel={capital(every)}
        yLabel={measure.name}
        places={places}
        lines={lines}
        format={measure.format}
      />
      {isCut && <p className="hint">The dates cut the first or the last {every} short.</p>}
      {lines.length < all.flat().length && (
        <p className="hint">Only the largest groups are drawn. The CSV has the others too.</p>
      )}
    </>
  );
}
