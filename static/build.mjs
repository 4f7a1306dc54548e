// node build.mjs OUTDIR: writes index.html, app.js and app.css, which the binary embeds.
import { build } from 'esbuild';
import { copyFile, mkdir, writeFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';

if (process.argv.length !== 3) {
  console.error('usage: node build.mjs OUTDIR');
  process.exit(2);
}
const here = fileURLToPath(new URL('.', import.meta.url));
const outdir = resolve(process.argv[2]);

const { outputFiles } = await build({
  absWorkingDir: here,
  entryPoints: [
    { in: 'src/main.tsx', out: 'app' },
    { in: 'src/styles/app.css', out: 'app' },
  ],
  outdir,
  bundle: true,
  minify: true,
  format: 'iife',
  charset: 'utf8',
  target: ['chrome111', 'firefox115', 'safari16.4'],
  write: false,
});

await mkdir(outdir, { recursive: true });
for (const file of outputFiles) {
  // The HTML export holds both files inline, where these would end the element early.
  const unsafe = /<\/script|<\/style|<!--/i.exec(file.text);
  if (unsafe) throw new Error(`${file.path} contains ${unsafe[0]}`);
  await writeFile(file.path, file.contents);
}
await copyFile(join(here, 'src/index.html'), join(outdir, 'index.html'));
