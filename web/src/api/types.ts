import type { components } from './schema';

type Schemas = components['schemas'];

export type Access = Schemas['Access'];
export type Active = Schemas['Active'];
export type Every = Schemas['Every'];
export type Failure = Schemas['Error'];
export type Group = Schemas['Group'];
export type Request = Schemas['Request'];
export type Response = Schemas['Response'];
export type Result = Schemas['WindowResult'];
export type Status = Schemas['Status'];
export type Table = Schemas['Table'];
export type Tenants = Schemas['Tenants'];
export type Where = Schemas['Where'];

/** What a window and a group have in common. */
export type Figures = Omit<Group, 'value'>;
