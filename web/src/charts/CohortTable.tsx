import type { Result } from '../api/types';
import { returnedOf } from '../figures/cohorts';
import { spanText } from '../figures/days';
import { share, usersOf } from '../figures/range';
import { count, percent } from '../figures/text';
import { Scrolling } from './Table';

const MOST_ROWS = 31;
const MOST_COLUMNS = 15;
/** Text stays legible up to this share of the accent. */
const DEEPEST = 50;

/** `period` names one, such as "Week", and `whole` of them are over. */
export function CohortTable(props: { results: Result[]; period: string; whole: number }) {
  const { period } = props;
  const results = props.results.slice(-MOST_ROWS);
  const whole = props.whole - (props.results.length - results.length);
  const columns = [...results.keys()].slice(0, MOST_COLUMNS);
  const shareOf = (cohort: Result, later: number) =>
    share(returnedOf(cohort, later), usersOf(cohort));
  // The first column is often 100%, which would wash out the rest.
  const most = Math.max(
    0.01,
    ...results.flatMap((cohort) => columns.slice(1).map((it) => shareOf(cohort, it)?.[0] ?? 0)),
  );
  return (
    <div className="cohorts">
      <Scrolling label="Cohorts">
        <thead>
          <tr>
            <th scope="col">Cohort</th>
            <th scope="col">Users</th>
            {columns.map((later) => (
              <th key={later} scope="col">
                {period} {later}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {results.map((cohort, place) => (
            <tr key={cohort.from}>
              <th scope="row">{spanText(cohort)}</th>
              <td>{count(usersOf(cohort))}</td>
              {columns.slice(0, results.length - place).map((later) => {
                const part = shareOf(cohort, later);
                const depth = Math.min(1, (part?.[0] ?? 0) / most) * DEEPEST;
                return (
                  <td
                    key={later}
                    title={`${count(returnedOf(cohort, later))} of ${count(usersOf(cohort))} users`}
                    style={{
                      background: `color-mix(in srgb, var(--accent) ${depth}%, var(--surface))`,
                    }}
                  >
                    {percent(part)}
                    {place + later >= whole && '*'}
                  </td>
                );
              })}
            </tr>
          ))}
        </tbody>
      </Scrolling>
      <p className="hint">
        {whole < results.length &&
          `* This ${period.toLowerCase()} is not over, and the averages leave it out. `}
        {results.length > MOST_COLUMNS && 'The CSV has every cohort and column.'}
      </p>
    </div>
  );
}
