import { useLayoutEffect } from 'react';
import * as v from 'valibot';
import { Select } from '../controls/fields';
import { useStored } from '../state/stored';

const Scheme = v.picklist(['light dark', 'light', 'dark']);

export function Theme() {
  const [scheme = 'light dark', setScheme] = useStored('theme', Scheme);
  useLayoutEffect(() => {
    document.documentElement.style.colorScheme = scheme;
  }, [scheme]);
  return (
    <Select
      label="Theme"
      value={scheme}
      options={[
        ['light dark', 'Auto'],
        ['light', 'Light'],
        ['dark', 'Dark'],
      ]}
      onChange={setScheme}
    />
  );
}
