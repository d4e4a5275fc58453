import { token } from '../api/client';
import { queries } from '../api/queries';

export function SignIn() {
  function signIn(form: FormData) {
    token.set(String(form.get('token')).trim());
    void queries.resetQueries();
  }
  return (
    <form
      className="panel alone"
      onSubmit={(event) => {
        event.preventDefault();
        signIn(new FormData(event.currentTarget));
      }}
    >
      <h1>Sign in</h1>
      <p>Paste the token that you got from whoever runs this server. Only this tab keeps it.</p>
      <label className="stack">
        Token
        <input name="token" type="password" required pattern="\s*[ -~]+\s*" autoFocus />
      </label>
      {token.get() && (
        <p className="notice bad" role="alert">
          The server does not know that token. Check it, or ask for a new one.
        </p>
      )}
      <button className="primary">Sign in</button>
    </form>
  );
}

export function SignOut() {
  function signOut() {
    token.forget();
    void queries.resetQueries();
  }
  return token.get() && <button onClick={signOut}>Sign out</button>;
}
