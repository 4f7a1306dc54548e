// node build.mjs OUTDIR: writes index.html, app.js and app.css, which the binary embeds.
// It must run on Node.js 12, which Ubuntu 22.04 has: no top-level await.
import esbuild from 'esbuild';
import { copyFileSync, mkdirSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';

if (process.argv.length !== 3) {
  console.error('usage: node build.mjs OUTDIR');
  process.exit(2);
}
const here = fileURLToPath(new URL('.', import.meta.url));
const outdir = resolve(process.argv[2]);

const { outputFiles } = esbuild.buildSync({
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

mkdirSync(outdir, { recursive: true });
for (const file of outputFiles) {
  // The HTML export holds both files inline, where these would end the element early.
  const unsafe = /<\/script|<\/style|<!--/i.exec(file.text);
  if (unsafe) throw new Error(`${file.path} contains ${unsafe[0]}`);
  writeFileSync(file.path, file.contents);
}
copyFileSync(join(here, 'src/index.html'), join(outdir, 'index.html'));
