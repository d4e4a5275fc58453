import { useState } from 'react';
import { Link, Remove } from '../controls/fields';
import { Menu } from '../controls/Menu';
import { useSavedViews } from '../state/stored';

/** `search` is the view that is open. */
export function SavedViews({ search }: { search: string }) {
  const [views = [], store] = useSavedViews();
  const [name, setName] = useState('');
  const without = (name: string) => views.filter((it) => it.name !== name);
  const isTaken = without(name.trim()).length < views.length;
  return (
    <Menu label="Saved views">
      <form
        className="line"
        onSubmit={(event) => {
          event.preventDefault();
          store([...without(name.trim()), { name: name.trim(), search }]);
          setName('');
        }}
      >
        <input
          aria-label="Name of this view"
          placeholder="Name this view"
          required
          pattern=".*\S.*"
          value={name}
          onChange={({ target }) => setName(target.value)}
        />
        <button className="primary">{isTaken ? 'Replace' : 'Save'}</button>
      </form>
      {views.map(({ name, search }) => (
        <div className="line apart" key={name}>
          <Link href={search}>{name}</Link>
          <Remove what={name} onClick={() => store(without(name))} />
        </div>
      ))}
      <p className="hint">Views are saved in this browser. To share one, copy its address.</p>
    </Menu>
  );
}
