// node build.mjs OUTDIR [EMULATOR...] PROGRAM: writes the man page and the shells' completions.
// It must run on Node.js 12, which Ubuntu 22.04 has: no ?., ?? or replaceAll.
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { bash, fish, zsh } from './completions.mjs';
import { readHelp } from './help.mjs';
import { manPage } from './man.mjs';

const [outdir, ...program] = process.argv.slice(2);
const help = readHelp(program);
const writers = {
  'precigraph.1': manPage,
  'precigraph.bash': bash,
  _precigraph: zsh,
  'precigraph.fish': fish,
};

mkdirSync(outdir, { recursive: true });
for (const [name, write] of Object.entries(writers)) writeFileSync(join(outdir, name), write(help));
