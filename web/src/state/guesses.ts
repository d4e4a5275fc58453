// What a view starts with. Events come commonest first.

const GOAL = /purchase|order|paid|payment|subscri|success|convers|sign.?up/i;

/** The event that looks most like a conversion. */
export const likelyGoal = (events: string[]): string =>
  events.slice(1).find((event) => GOAL.test(event)) ?? events.slice(0, 3).at(-1) ?? '';

/** From the commonest event to the goal, by way of one that lies between them. */
export function likelySteps(events: string[]): string[] {
  const goal = events.indexOf(likelyGoal(events));
  return events.filter((_, rank) => [0, Math.floor(goal / 2), goal].includes(rank));
}

/** The property that looks most like where users came from. */
export const likelySource = (properties: string[]) =>
  properties.find((name) => /campaign|source|channel/i.test(name)) ?? properties[0];
