import { Aws, Stack, Token } from 'aws-cdk-lib';
import { PolicyStatement } from 'aws-cdk-lib/aws-iam';
import type { Construct } from 'constructs';
import type { CatalogTable, GlueBuildOptions } from './glue-props';

const ICEBERG_CATALOG = 'glue_catalog';

/** What it takes for the Glue job to read its input. */
export interface GlueSource {
  /** The start of the job's command line. */
  readonly words: string[];
  /** Arguments for Glue itself. */
  readonly glueArguments: Record<string, string>;
  readonly statements: PolicyStatement[];
}

export function sourceOf(scope: Construct, { paths = [], table }: GlueBuildOptions): GlueSource {
  if (!table) return { words: paths, glueArguments: {}, statements: paths.flatMap(readFiles) };
  return {
    words: [
      '--table',
      table.format === 'iceberg' ? `${ICEBERG_CATALOG}.${table.name}` : table.name,
    ],
    glueArguments: { '--enable-glue-datacatalog': 'true', ...formatArguments(table) },
    statements: [...readFiles(table.location), ...readCatalog(scope, table)],
  };
}

/** DynamoDB writes each export to `PREFIX/AWSDynamoDB/ID/`. */
export function readsExport({ paths = [] }: GlueBuildOptions): boolean {
  return paths.some((path) => path.includes('/AWSDynamoDB/'));
}

/** The keys at which Hadoop looks for, or marks, a folder. */
function folderKeys(folder: string): string[] {
  return [folder, `${folder}_$folder$`];
}

function readFiles(path: string): PolicyStatement[] {
  const [bucket, ...names] = path
    .replace('s3://', '')
    .split('/')
    .filter((name) => name !== '');
  const firstGlob = names.findIndex((name) => !Token.isUnresolved(name) && /[*?[{]/.test(name));
  const root = (firstGlob < 0 ? names : names.slice(0, firstGlob)).join('/');
  const keys = root === '' ? ['*'] : [...folderKeys(root), `${root}/*`];
  const bucketArn = `arn:${Aws.PARTITION}:s3:::${bucket}`;
  return [
    new PolicyStatement({ actions: ['s3:ListBucket'], resources: [bucketArn] }),
    new PolicyStatement({
      actions: ['s3:GetObject'],
      resources: keys.map((key) => `${bucketArn}/${key}`),
    }),
  ];
}

function readCatalog(scope: Construct, table: CatalogTable): PolicyStatement[] {
  const arn = (resource: string) => Stack.of(scope).formatArn({ service: 'glue', resource });
  const [database, name] = splitTableName(table.name);
  const parents = [arn('catalog'), arn(`database/${database}`)];
  return [
    new PolicyStatement({
      actions: ['glue:GetDatabase'],
      // Spark looks for these two as it starts, and a denial stops it.
      resources: [...parents, arn('database/default'), arn('database/global_temp')],
    }),
    new PolicyStatement({
      actions: ['glue:GetTable', 'glue:GetPartitions', 'glue:BatchGetPartition'],
      resources: [...parents, arn(`table/${database}/${name}`)],
    }),
  ];
}

/** At each dot that is not inside a CDK token, which is spelt `${Token[NAME.NUMBER]}`. */
export function splitTableName(name: string): string[] {
  return name.split(/\.(?![^[]*\]\})/);
}

function formatArguments({ format, location }: CatalogTable): Record<string, string> {
  if (format === undefined) return {};
  const catalog = `spark.sql.catalog.${ICEBERG_CATALOG}`;
  const settings = {
    iceberg: [
      'spark.sql.extensions=org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions',
      `${catalog}=org.apache.iceberg.spark.SparkCatalog`,
      `${catalog}.warehouse=${location}`,
      `${catalog}.catalog-impl=org.apache.iceberg.aws.glue.GlueCatalog`,
      `${catalog}.io-impl=org.apache.iceberg.aws.s3.S3FileIO`,
    ],
    delta: [
      'spark.sql.extensions=io.delta.sql.DeltaSparkSessionExtension',
      'spark.sql.catalog.spark_catalog=org.apache.spark.sql.delta.catalog.DeltaCatalog',
    ],
  };
  // Glue has one value for each key, and this is its documented way to give several.
  return { '--datalake-formats': format, '--conf': settings[format].join(' --conf ') };
}
