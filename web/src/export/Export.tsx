import { useEffect, useRef, useState } from 'react';
import { token } from '../api/client';
import { Menu } from '../controls/Menu';
import type { Answer } from '../shell/Panel';
import { useScope } from '../state/scope';
import { LANGUAGES } from './code';
import { csvOf, download } from './csv';

/** Takes what a panel shows out of the page. */
export function Export({ title, answers }: { title: string; answers: Answer[] }) {
  const { tenant, access } = useScope();
  const dialog = useRef<HTMLDialogElement>(null);
  const [shown, setShown] = useState<{ code: string; isCopied: boolean }>();
  useEffect(() => {
    if (shown) dialog.current?.showModal();
  }, [shown]);
  const all = answers.flatMap((answer) => (answer.before ? [answer.before, answer] : [answer]));

  function save() {
    const tables = all.flatMap(({ label, response: { table } }) => (table ? { label, table } : []));
    download(`${tenant} ${title}`, csvOf(tables));
  }

  async function copy(write: (typeof LANGUAGES)['curl']) {
    const code = write(
      all.map(({ request }) => request),
      {
        index: access.index ?? 'INDEX',
        server: new URL('.', location.href).href,
        needsToken: token.get() !== null,
      },
    );
    try {
      await navigator.clipboard.writeText(code);
      setShown({ code, isCopied: true });
    } catch {
      // Over plain HTTP, browsers have a clipboard only on loopback.
      setShown({ code, isCopied: false });
    }
  }

  return (
    <>
      <Menu label="Export" name={`Export ${title}`}>
        <button onClick={save}>Download CSV</button>
        {Object.entries(LANGUAGES).map(([language, write]) => (
          <button key={language} onClick={() => copy(write)}>
            Copy as {language}
          </button>
        ))}
      </Menu>
      <dialog ref={dialog} aria-label={`Code for ${title}`}>
        <h2>{shown?.isCopied ? 'Copied to the clipboard' : 'Select this, and copy it'}</h2>
        <pre tabIndex={0}>{shown?.code}</pre>
        <button onClick={() => dialog.current?.close()}>Close</button>
      </dialog>
    </>
  );
}
