import { AxisLeft, type TickRendererProps } from '@visx/axis';
import { GridRows } from '@visx/grid';

import { scaleLinear } from '@visx/scale';
import { type ComponentProps, type ReactNode, useCallback, useState } from 'react';

export const HEIGHT = 250;
export const MARGIN = { top: 12, right: 24, bottom: 44, left: 60 };
export const BOTTOM = HEIGHT - MARGIN.bottom;

/** Leaves type and colour to the style sheet. */
export const AXIS = {
  hideTicks: true,
  hideAxisLine: true,
  // The library's own ticks measure their text, which lays the page out once for each.
  tickComponent: ({ formattedValue, x, y, dx, dy, textAnchor }: TickRendererProps) => (
    <text {...{ x, y, dx, dy, textAnchor }}>{formattedValue}</text>
  ),
  labelProps: { textAnchor: 'middle' },
} as const;

/** Measures before the first paint, so that no chart jumps. */
export function useWidth() {
  const [width, setWidth] = useState(0);
  const ref = useCallback((element: HTMLDivElement) => {
    const measure = () => setWidth(element.clientWidth);
    const observer = new ResizeObserver(measure);
    observer.observe(element);
    measure();
    return () => observer.disconnect();
  }, []);
  return [ref, Math.max(width, 200)] as const;
}

export const verticalScale = (values: number[]) =>
  scaleLinear({
    domain: [Math.min(0, ...values), Math.max(0, ...values) || 1],
    range: [BOTTOM, MARGIN.top],
    nice: 4,
  });

interface Props extends Omit<ComponentProps<'svg'>, 'y'> {
  width: number;
  y: ReturnType<typeof verticalScale>;
  yLabel: string;
  /** Whether it shows shares, counts or other numbers. */
  unit: 'share' | 'count' | 'number';
  children: ReactNode;
}

const compact = new Intl.NumberFormat('en', { notation: 'compact', maximumSignificantDigits: 3 });
const percent = new Intl.NumberFormat('en', { style: 'percent', maximumFractionDigits: 2 });

/** What all charts have: a grid and a labelled vertical axis. */
export function Plot({ y, yLabel, unit, children, ...svg }: Props) {
  const ticks = y.ticks(4).filter((tick) => unit !== 'count' || Number.isInteger(tick));
  const width = svg.width - MARGIN.left - MARGIN.right;
  return (
    <svg height={HEIGHT} role="img" {...svg}>
      <GridRows scale={y} left={MARGIN.left} width={width} tickValues={ticks} />
      <AxisLeft
        {...AXIS}
        scale={y}
        left={MARGIN.left}
        label={yLabel}
        labelOffset={38}
        tickValues={ticks}
        tickFormat={(tick) => (unit === 'share' ? percent : compact).format(Number(tick))}
      />
      {children}
    </svg>
  );
}
