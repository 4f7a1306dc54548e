// Finds and starts the binary and the browser, for the tests and the benchmark.
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { delimiter, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';

export const REPOSITORY = fileURLToPath(new URL('../../..', import.meta.url));
const BINARY = resolve(process.env.PRECIGRAPH_BIN ?? join(REPOSITORY, 'build/precigraph'));

export function launchOptions() {
  const onPath = ['chromium', 'chromium-browser', 'google-chrome'].flatMap((name) =>
    process.env.PATH.split(delimiter).map((folder) => join(folder, name)),
  );
  const executablePath = process.env.CHROMIUM ?? onPath.find(existsSync);
  if (!executablePath) throw new Error('no chromium on PATH; install it, or set CHROMIUM to its path');
  return { executablePath };
}

/** Status 1 is a verdict, not a failure. */
export function precigraph(...args) {
  const { status, stderr, error } = spawnSync(BINARY, args, { encoding: 'utf8', maxBuffer: Infinity });
  if (status !== 0 && status !== 1) throw new Error(`precigraph ${args.join(' ')}: ${error ?? stderr}`);
}

export const startViewer = (...paths) => startServer('view', ...paths, '--no-open');
export const startService = (...options) => startServer('serve', ...options);

/** Waits for the address that it prints. */
async function startServer(...args) {
  const child = spawn(BINARY, [...args, '--port', '0'], { env: { ...process.env, PRECIGRAPH_TOKEN: '' } });
  const exited = once(child, 'exit');
  let printed = '';
  let complaints = '';
  child.stderr.on('data', (text) => (complaints += text));
  const url = await new Promise((found, failed) => {
    child.stdout.on('data', (text) => {
      printed += text;
      const address = /(http:\/\/\S+#token=\w+)\s/.exec(printed);
      if (address) found(address[1]);
    });
    exited.then(() => failed(new Error(`precigraph ${args[0]} ended: ${complaints}`)), failed);
  });
  async function stop() {
    child.kill();
    await exited;
  }
  return { url, stop };
}
