import { useState } from 'react';
import { useTenants } from '../api/queries';
import type { Active } from '../api/types';
import { matching, Picker } from '../controls/Picker';
import { range } from '../figures/range';
import { count } from '../figures/text';

export function TenantPicker(props: {
  index: Active;
  tenant: string | undefined;
  onPick: (tenant: string) => void;
}) {
  const [search, setSearch] = useState<string>();
  const { data, isFetching } = useTenants(props.index, search ?? '', search !== undefined);
  const choices = (data?.tenants ?? []).map(({ tenant, users }) => ({
    value: tenant,
    text: tenant,
    detail: `${count(range(users))} users`,
  }));
  return (
    <div className="line tenant">
      <span className="hint" aria-hidden>
        Tenant
      </span>
      <Picker
        label="Tenant"
        text={props.tenant}
        search={search}
        onSearch={setSearch}
        // The last search's tenants stay until this one's come.
        choices={matching(choices, search)}
        isLoading={isFetching}
        onPick={props.onPick}
      />
    </div>
  );
}
