export type { CatalogTable, GlueBuildOptions } from './glue-props';
export type { JwtOptions, SparseIndexProps } from './props';
export { SparseIndex } from './sparse-index';
export type {
  Columns,
  FoldOptions,
  ItemAttribute,
  ItemCondition,
  KafkaOptions,
  StreamOptions,
} from './stream-props';
