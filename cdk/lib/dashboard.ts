import { Stack } from 'aws-cdk-lib';
import {
  AlarmStatusWidget,
  Dashboard,
  GraphWidget,
  type IAlarm,
  type IMetric,
} from 'aws-cdk-lib/aws-cloudwatch';
import type { Construct } from 'constructs';
import type { Metrics } from './metrics';

const FULL_WIDTH = 24;

/** The alarms, then a row each on serving, on loading, and on any stream and rebuilds. */
export function addDashboard(
  scope: Construct,
  indexName: string,
  metrics: Metrics,
  alarms: IAlarm[],
): void {
  new Dashboard(scope, 'Dashboard', {
    // Dashboard names are shared by all regions of an account.
    dashboardName: `${indexName}-${Stack.of(scope).region}`,
    widgets: [
      [new AlarmStatusWidget({ title: 'Alarms', alarms, width: FULL_WIDTH })],
      [
        graph('Requests', metrics.requests),
        graph('API errors', metrics.clientErrors, metrics.serverErrors),
        graph('API latency', metrics.medianLatency, metrics.tailLatency),
        graph('Tenants read from DynamoDB', metrics.tenantsFetched),
      ],
      [
        graph('Index age', metrics.indexAge),
        graph('Generations', metrics.activations, metrics.refusals),
        graph('Items written', metrics.itemsWritten),
        graph('Load failures', metrics.loaderErrors, metrics.swapErrors, metrics.failedEvents),
      ],
      streamRow(metrics),
      rebuildRow(metrics),
    ].filter((row) => row.length > 0),
  });
}

function streamRow({ stream }: Metrics): GraphWidget[] {
  if (!stream) return [];
  return [
    graph('Streamed events', stream.events, stream.readsSaved),
    graph('Records not counted', stream.rejected, stream.ignored, stream.waiting),
    graph('Stream lag', stream.lag),
    graph('Stream failures', stream.errors, stream.discarded, stream.notLive),
  ];
}

function rebuildRow({ fold, glueFailures }: Metrics): GraphWidget[] {
  const row = [];
  if (fold) {
    row.push(
      graph('Build age', fold.buildAge),
      graph('Folded events', fold.events),
      graph('Fold duration', fold.duration),
      graph('Fold failures', fold.errors, fold.outgrown),
    );
  }
  if (glueFailures) row.push(graph('Glue failures', glueFailures));
  return row;
}

function graph(title: string, ...left: IMetric[]): GraphWidget {
  return new GraphWidget({ title, left, leftYAxis: { min: 0 }, width: FULL_WIDTH / 4 });
}
