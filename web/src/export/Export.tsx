import { useMutation } from '@tanstack/react-query';
import { type ReactNode, useState } from 'react';
import { token } from '../api/client';
import { Menu } from '../controls/Menu';
import type { Ask } from '../shell/Panel';
import { Problem } from '../shell/Problem';
import { useScope } from '../state/scope';
import { LANGUAGES } from './code';
import { answersCsv, download } from './csv';

const showModal = (dialog: HTMLDialogElement | null) => dialog?.showModal();

function Dialog(props: { title: string; onClose: () => void; children: ReactNode }) {
  return (
    <dialog ref={showModal} aria-label={props.title} onClose={props.onClose}>
      <div className="stack">
        <h2>{props.title}</h2>
        {props.children}
        <div>
          <button onClick={({ currentTarget }) => currentTarget.closest('dialog')?.close()}>
            Close
          </button>
        </div>
      </div>
    </dialog>
  );
}

/** Takes what a panel shows out of the page. */
export function Export({ title, asks }: { title: string; asks: Ask[] }) {
  const { tenant, access } = useScope();
  const [shown, setShown] = useState<{ title: string; code: string }>();
  const save = useMutation({
    mutationFn: async () => download(`${tenant} ${title}`, await answersCsv(asks)),
  });

  async function copy(write: (typeof LANGUAGES)['curl']) {
    const code = write(
      asks.map(({ request }) => request),
      {
        index: access.index ?? 'INDEX',
        server: new URL('.', location.href).href,
        needsToken: token.get() !== null,
      },
    );
    try {
      await navigator.clipboard.writeText(code);
      setShown({ title: 'Copied to the clipboard', code });
    } catch {
      // Over plain HTTP, browsers have a clipboard only on loopback.
      setShown({ title: 'Select this, and copy it', code });
    }
  }

  return (
    <>
      <Menu label="Export" name={`Export ${title}`}>
        <button onClick={() => save.mutate()}>Download CSV</button>
        {Object.entries(LANGUAGES).map(([language, write]) => (
          <button key={language} onClick={() => copy(write)}>
            Copy as {language}
          </button>
        ))}
      </Menu>
      {shown && (
        <Dialog title={shown.title} onClose={() => setShown(undefined)}>
          <pre tabIndex={0}>{shown.code}</pre>
        </Dialog>
      )}
      {save.error && (
        <Dialog title="Nothing was downloaded" onClose={save.reset}>
          <Problem error={save.error} />
        </Dialog>
      )}
    </>
  );
}
