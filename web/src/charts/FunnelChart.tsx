import { AxisBottom } from '@visx/axis';
import { scaleBand } from '@visx/scale';
import { Bar } from '@visx/shape';
import { type Range, rest, share } from '../figures/range';
import { count, percent } from '../figures/text';
import { AXIS, BOTTOM, MARGIN, Plot, useWidth, verticalScale } from './Plot';

const LETTER_WIDTH = 7;

/** A column for each step, under a pale one for those who dropped off before it. */
export function FunnelChart({ steps }: { steps: { label: string; users: Range }[] }) {
  const [ref, width] = useWidth();
  const y = verticalScale([1]);
  const x = scaleBand({
    domain: [...steps.keys()],
    range: [MARGIN.left, width - MARGIN.right],
    padding: 0.22,
  });
  const room = Math.max(2, Math.floor(x.step() / LETTER_WIDTH));
  const cut = (text = '') => (text.length > room ? `${text.slice(0, room - 1)}…` : text);
  return (
    <div className="chart" ref={ref}>
      <Plot
        width={width}
        y={y}
        yLabel="Share of users"
        unit="share"
        aria-label="The share of users at each step"
      >
        <AxisBottom
          {...AXIS}
          scale={x}
          top={BOTTOM}
          label="Step"
          labelOffset={12}
          tickValues={x.domain()}
          tickFormat={(place) => cut(steps[place]?.label)}
        />
        {steps.map(({ label, users }, place) => {
          const shareOf = (part: Range) =>
            place ? share(part, steps[0]?.users ?? part) : ([1, 1] as const);
          const earlier = steps[place - 1]?.users ?? users;
          const [least, most] = shareOf(users) ?? [0, 0];
          const column = (top: number, className: string) => (
            <Bar
              className={className}
              x={x(place)}
              width={x.bandwidth()}
              y={y(top)}
              height={BOTTOM - y(top)}
              rx={3}
            />
          );
          const isInside = least > 0.9;
          return (
            <g key={place}>
              <title>
                {`${label}: ${count(users)} users${place ? `, and ${count(rest(earlier, users))} dropped off` : ''}`}
              </title>
              {column(shareOf(earlier)?.[0] ?? 0, 'dropped')}
              {column(most, 'column uncertain')}
              {column(least, 'column')}
              <text
                className={isInside ? 'value inside' : 'value'}
                x={(x(place) ?? 0) + x.bandwidth() / 2}
                y={isInside ? y(least) + 18 : y(most) - 6}
              >
                {percent([least, most])}
              </text>
            </g>
          );
        })}
      </Plot>
    </div>
  );
}
