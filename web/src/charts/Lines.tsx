import { AxisBottom } from '@visx/axis';
import { scaleLinear } from '@visx/scale';
import { Area, LinePath } from '@visx/shape';
import { type KeyboardEvent, type PointerEvent, useState } from 'react';
import type { Range } from '../figures/range';
import { count, type Format, percent } from '../figures/text';
import { AXIS, BOTTOM, MARGIN, Plot, useWidth, verticalScale } from './Plot';
import { Scrolling } from './Table';

/** As many as the palette tells apart. */
export const MOST_LINES = 6;

type Point = Range | undefined;

export interface Line {
  label: string;
  points: Point[];
  /** The same in the period before. */
  before?: Point[];
}

interface Props {
  xLabel: string;
  yLabel: string;
  /** A point's tick, its full name, and that of the point it is compared with. Few are ever shown. */
  places: (() => { tick: string; name: string; before?: string })[];
  lines: Line[];
  format?: Format;
}

/** Lines with exact values under the pointer, by the arrow keys, and as a table. */
export function Lines({ xLabel, yLabel, places, lines, format = count }: Props) {
  const [ref, width] = useWidth();
  const [at, setAt] = useState(-1);
  const [hasTable, setHasTable] = useState(false);
  const drawn = lines.flatMap(({ label, points, before }, place) => {
    const style = `series-${place % MOST_LINES}`;
    const earlier = before && {
      label: `${label}, before`,
      points: before,
      style: `${style} before`,
    };
    return [{ label, points, style }, ...(earlier ? [earlier] : [])];
  });
  const last = places.length - 1;
  const x = scaleLinear({ domain: [0, last], range: [MARGIN.left + 8, width - MARGIN.right] });
  const y = verticalScale(drawn.flatMap(({ points }) => points.flatMap((it) => it ?? [])));
  const stride = Math.ceil(places.length / (width / 90));
  const move = (to: number) => setAt(Math.max(0, Math.min(last, Math.round(to))));
  const point = (it: PointerEvent) =>
    move(x.invert(it.clientX - it.currentTarget.getBoundingClientRect().left));
  function press(event: KeyboardEvent) {
    const to = { ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: last }[event.key];
    if (to === undefined) return;
    event.preventDefault();
    move(to);
  }
  const along = { x: (_: Point, place: number) => x(place), defined: (it: Point) => Boolean(it) };
  const edge = (end: 0 | 1) => (it: Point) => y(it?.[end] ?? 0);
  const place = places[at]?.();
  return (
    <div className="chart" ref={ref}>
      <Plot
        width={width}
        y={y}
        yLabel={yLabel}
        unit={format === percent ? 'share' : format === count ? 'count' : 'number'}
        aria-label={`${yLabel} by ${xLabel}. The arrow keys read the values.`}
        tabIndex={0}
        onPointerMove={point}
        onPointerDown={point}
        onPointerLeave={({ pointerType }) => pointerType === 'mouse' && setAt(-1)}
        onKeyDown={press}
        onBlur={() => setAt(-1)}
      >
        <AxisBottom
          {...AXIS}
          scale={x}
          top={BOTTOM}
          label={xLabel}
          labelOffset={12}
          tickValues={[...places.keys()].filter((it) => it % stride === 0)}
          tickFormat={(it) => places[Number(it)]?.().tick}
        />
        {place && <line className="cursor" x1={x(at)} x2={x(at)} y1={MARGIN.top} y2={BOTTOM} />}
        {drawn.map(({ points, style }, key) => (
          <g key={key} className={style}>
            <Area className="band" data={points} {...along} y0={edge(0)} y1={edge(1)} />
            <LinePath className="stroke" data={points} {...along} y={edge(0)} />
            {points.map(
              (it, place) =>
                it &&
                (place === at || last < 15) && (
                  <circle key={place} cx={x(place)} cy={y(it[0])} r={3} />
                ),
            )}
          </g>
        ))}
      </Plot>
      <div aria-live="polite">
        {place && (
          <div
            className="tip"
            style={x(at) < width / 2 ? { left: x(at) + 12 } : { right: width - x(at) + 12 }}
          >
            <strong>{place.name}</strong>
            {place.before && <p className="hint">Before: {place.before}</p>}
            {drawn.map(({ label, points, style }, key) => (
              <p key={key} className="line apart">
                <bdi className={`key ${style}`}>{label}</bdi> <strong>{format(points[at])}</strong>
              </p>
            ))}
          </div>
        )}
      </div>
      <div className="row legend">
        {drawn.map(({ label, style }, key) => (
          <bdi key={key} className={`key ${style}`}>
            {label}
          </bdi>
        ))}
        <button className="add" aria-expanded={hasTable} onClick={() => setHasTable(!hasTable)}>
          {hasTable ? 'Hide' : 'Show'} the figures
        </button>
      </div>
      {hasTable && (
        <Scrolling label={`${yLabel} by ${xLabel}`}>
          <thead>
            <tr>
              {[xLabel, ...drawn.map(({ label }) => label)].map((label, key) => (
                <th key={key} scope="col">
                  {label}
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {places.map((names, place) => (
              <tr key={place}>
                <th scope="row">{names().name}</th>
                {drawn.map(({ points }, key) => (
                  <td key={key}>{format(points[place])}</td>
                ))}
              </tr>
            ))}
          </tbody>
        </Scrolling>
      )}
    </div>
  );
}
