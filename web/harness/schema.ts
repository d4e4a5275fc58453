import { join } from 'node:path';
import openapiTS, { astToString } from 'openapi-typescript';
import { ROOT, type Server } from './server';

export const SCHEMA_FILE = join(ROOT, 'web/src/api/schema.ts');

/** The types of the server's requests and responses. */
export async function schemaOf({ url }: Server): Promise<string> {
  const document = await (await fetch(`${url}v1/openapi.json`)).json();
  const types = await openapiTS({ ...document, paths: {} }, { defaultNonNullable: false });
  return `// Written by \`npm run types\`, from the OpenAPI document.\n\n${astToString(types)}`;
}
