// The token lives in this tab's session storage, which unlike a cookie belongs to one port.

const tabs = new BroadcastChannel('token');
const token = () => sessionStorage.getItem('token');

tabs.onmessage = ({ data }) => {
  if (data === 'wanted' && token()) tabs.postMessage({ token: token() });
  else if (data.token) sessionStorage.setItem('token', data.token);
};

export const authorization = (secret = token()) => ({ Authorization: `Bearer ${secret}` });

// enter trades the link's secret for the token. A tab without one asks the dashboard's other tabs.
export async function enter() {
  const [, secret] = location.hash.match(/^#enter=(\w*)/) ?? [];
  if (secret !== undefined) {
    history.replaceState(null, '', '#/');
    const response = await fetch('/enter', { method: 'POST', headers: authorization(secret) });
    if (response.ok) {
      sessionStorage.setItem('token', await response.text());
      tabs.postMessage({ token: token() });
    }
  }
  if (token()) return;
  tabs.postMessage('wanted');
  await new Promise((resolve) => {
    tabs.addEventListener('message', resolve, { once: true });
    setTimeout(resolve, 300);
  });
}
