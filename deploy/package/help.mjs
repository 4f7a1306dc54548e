// Reads the commands and their options from the program's own --help, so that no second list is kept.
import { execFileSync } from 'node:child_process';

/**
 * @typedef {{ long: string, short?: string, argument: string, choices: string[], help: string }} Option
 * @typedef {{ name: string, operands: string, choices: string[], options: Option[], text: string[] }} Command
 * @typedef {{ version: string, commands: Command[], text: string[] }} Help
 * `text` is the lines of prose, the summary first. A flag's argument is empty.
 */

const OPTION = /^ {2}(?:-(\w+), )?--([\w-]+) (\S*) +(.+)$/;

/** @type {(word: string) => string[]} */
const alternatives = (word) => (/^[a-z-]+(\|[a-z-]+)+$/.test(word) ? word.split('|') : []);

/** @type {(lines: string[], pattern: RegExp) => string[]} */
const captures = (lines, pattern) => lines.flatMap((line) => (pattern.exec(line) || []).slice(1));

/** @type {(line: string) => boolean} */
const isProse = (line) => /^\S/.test(line);

/** @type {(line: string, formats: string[]) => Option} */
function readOption(line, formats) {
  const found = OPTION.exec(line);
  if (!found) throw new Error(`cannot read this line of --help: ${line}`);
  const [, short, long, argument, help] = found;
  return { long, short, argument, help, choices: long === 'format' ? formats : alternatives(argument) };
}

/** @type {(name: string, lines: string[]) => Command} */
function readCommand(name, [usage, ...lines]) {
  const operands = usage.replace(`usage: precigraph ${name}`, '').replace('[options]', '').trim();
  const formats = captures(lines, /^Formats: (.+)\.$/).flatMap((list) => list.split(', '));
  return {
    name,
    operands,
    choices: alternatives(operands.split(' ')[0]),
    options: lines.filter((line) => line.startsWith('  -')).map((line) => readOption(line, formats)),
    text: lines.filter(isProse),
  };
}

/** @type {(program: string[]) => Help} */
export function readHelp([program, ...first]) {
  /** @type {(...words: string[]) => string[]} */
  const ask = (...words) => execFileSync(program, [...first, ...words], { encoding: 'utf8' }).split('\n');
  const lines = ask('--help');
  const names = captures(lines, /^ {2}precigraph (\S+)/);
  if (!names.length) throw new Error('--help lists no commands');
  return {
    version: ask('--version')[0],
    commands: names.map((name) => readCommand(name, ask(name, '--help'))),
    text: lines.filter(isProse),
  };
}
