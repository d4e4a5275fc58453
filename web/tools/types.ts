// Writes the client's types from the binary's OpenAPI document.

import { writeFileSync } from 'node:fs';
import { SCHEMA_FILE, schemaOf } from '../harness/schema';
import { scratch, serve } from '../harness/server';

const server = await serve(scratch());
writeFileSync(SCHEMA_FILE, await schemaOf(server));
await server.stop();
