import type { ComponentType } from 'react';
import type { Question } from '../state/question';
import { Attribution } from './Attribution';
import { Audiences } from './Audiences';
import { Funnel } from './Funnel';
import { Next } from './Next';
import { Overview } from './Overview';
import { Retention } from './Retention';
import { Trends } from './Trends';
import { Values } from './Values';

interface Entry {
  name: string;
  title: string;
  View: ComponentType;
  /** How many days it shows until someone chooses, if not 30. */
  usualDays?: number;
}

export const VIEWS: [Entry, ...Entry[]] = [
  { name: 'overview', title: 'Overview', View: Overview },
  { name: 'audiences', title: 'Audiences', View: Audiences },
  { name: 'trends', title: 'Trends', View: Trends },
  { name: 'funnel', title: 'Funnel', View: Funnel },
  { name: 'retention', title: 'Retention', View: Retention, usualDays: 90 },
  { name: 'next', title: 'Next steps', View: Next },
  { name: 'attribution', title: 'Attribution', View: Attribution },
  { name: 'values', title: 'Values', View: Values },
];

export const viewOf = ({ view }: Question) => VIEWS.find(({ name }) => name === view) ?? VIEWS[0];
