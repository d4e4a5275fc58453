import { range, usersOf } from '../figures/range';
import { count } from '../figures/text';
import { type Answers, Empty } from '../shell/Panel';
import { Bar, Scrolling } from './Table';

const MOST_EVENTS = 16;

/** From the answers to `sets` and `events`: a row for each set, with a dot for each of its events. */
export function UpSet({ answers: [{ result }, byEvent] }: { answers: Answers }) {
  const { sets = [], total_sets } = result;
  if (sets.length === 0) return <Empty />;
  const used = (byEvent?.result.events ?? []).filter(({ event }) =>
    sets.some(({ events }) => events.includes(event)),
  );
  const columns = used.slice(0, MOST_EVENTS);
  const isCut = columns.length < used.length;
  const most = Math.max(...sets.map((set) => usersOf(set)[1]));
  return (
    <div className="upset">
      <Scrolling label="Users by set of events">
        <thead>
          <tr>
            {columns.map((column) => (
              <th
                key={column.event}
                scope="col"
                className="event"
                title={`${column.event}: ${count(usersOf(column))} users`}
              >
                <bdi>{column.event}</bdi>
                <Bar figure={usersOf(column)} of={usersOf(columns[0])[1]} />
              </th>
            ))}
            {isCut && <th scope="col">Other events</th>}
            <th scope="col">Users</th>
            <td className="bars" />
          </tr>
        </thead>
        <tbody>
          {sets.map((set, key) => {
            const has = columns.map(({ event }) => set.events.includes(event));
            const [first, last] = [has.indexOf(true), has.lastIndexOf(true)];
            return (
              <tr key={key} title={set.events.join(' + ')}>
                {has.map((isIn, place) => (
                  <td
                    key={place}
                    className="dot"
                    data-in={isIn}
                    data-joined={first <= place && place < last}
                  >
                    <span className="unseen">{isIn ? 'yes' : 'no'}</span>
                  </td>
                ))}
                {isCut && <td>{set.events.length - has.filter(Boolean).length}</td>}
                <td className="main">{count(usersOf(set))}</td>
                <td className="bars">
                  <Bar figure={usersOf(set)} of={most} />
                </td>
              </tr>
            );
          })}
        </tbody>
      </Scrolling>
      <p className="hint">
        {sets.length} of {count(range(total_sets))} sets. The bar beside an event’s name is all of
        its users.
      </p>
    </div>
  );
}
