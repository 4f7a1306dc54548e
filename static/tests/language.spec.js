// The engine's sentences on the Chinese page.
import { readFileSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { TRANSLATIONS, chineseMessage } from '../src/i18n/zh-messages';
import { chain, writeRun } from './support/dumps.js';
import { REPOSITORY } from './support/programs.js';
import { expect, test } from './support/viewer.js';

/** Puts in the strings that a file defines by name, and joins those that follow one another. */
function joinStrings(code) {
  for (const [, name, text] of code.matchAll(/^#define (\w+) (".*")$/gm))
    code = code.replace(new RegExp(`\\b${name}\\b`, 'g'), () => text);
  return code.replace(/(?<!\\)"\s+"(?![,)])/g, '');
}

const SOURCE = ['base', 'builder', 'compare', 'report', 'server']
  .flatMap((folder) => readdirSync(join(REPOSITORY, folder)).map((name) => join(REPOSITORY, folder, name)))
  .filter((path) => path.endsWith('.c'))
  .map((path) => readFileSync(path, 'utf8').replace(/\/\*.*?\*\/|'\\?"'/gs, ''))
  .map(joinStrings)
  .join('\n');

const STRING = /"((?:[^"\\\n]|\\.)*)"/g;
const stringsIn = (code) => Array.from(code.matchAll(STRING), ([, text]) => text.replaceAll('\\"', '"'));

/** The calls that make a problem or notice, the functions that word one, and the tables of their phrases. */
const WORDINGS = [
  /\b(?:pg_\w+_(?:notice|problem)|report_tally|report_strays)\(.*?\);\n/gs,
  /^\w[^\n(]*(?:notice|problem|pg_filter_hidden)s?\([^;{]*\{\n.*?^\}/gms,
  /(?:pg_file_fault_phrases|if_cut;\n\} parts)\[\] = \{.*?\};/gs,
];

test('every problem and notice has a translation, and every translation a source', () => {
  const worded = WORDINGS.flatMap((wording) => SOURCE.match(wording)).flatMap(stringsIn);
  const sentences = new Set(worded.filter((text) => /[a-z]+ [a-z]+ |%\w [a-z]+ %/.test(text)));
  expect(sentences.size).toBeGreaterThan(50);
  expect([...sentences].filter((sentence) => !(sentence in TRANSLATIONS))).toEqual([]);
  const known = new Set(stringsIn(SOURCE));
  expect(Object.keys(TRANSLATIONS).filter((format) => !known.has(format))).toEqual([]);
});

test('phrases are translated, and names and paths are not', () => {
  for (const [english, chinese] of [
    ['step 2 of target holds no dump; did that step run?', 'target 的 step 2 没有数据；该 step 是否运行过？'],
    ['step 1 is empty, and was skipped', 'step 1 为空，已跳过'],
    [
      "t: 2 tensors were not compared; the golden run's a.pt is missing",
      't：2 个张量未比对；标杆侧的 a.pt 缺失',
    ],
    ['p.yaml: rules that never applied (2): {1}; $&', 'p.yaml：从未生效的规则（2 个）：{1}; $&'],
    [
      'the filter: terms that match nothing (1): op-type X',
      '筛选条件：没有匹配任何节点的项（1 个）：op-type X',
    ],
    [
      'a/stack.json:7: the file is cut short, so the stacks after that are missing; dump again, or wait for the job to finish',
      'a/stack.json:7：文件不完整，因此其后的调用栈缺失；请重新采集，或等待任务结束',
    ],
    ['x is missing, so something new happens', undefined],
  ])
    expect(chineseMessage(english)).toBe(chinese);
});

test('the Chinese page shows problems, notices and refusals in Chinese', async ({
  page,
  view,
  ui,
  scratch,
}) => {
  for (const rank of [0, 1]) writeRun(scratch('g'), chain(5), { rank });
  rmSync(join(writeRun(scratch('t'), chain(5)), 'step0/rank0/stack.json'));
  await view(scratch('t'), scratch('g'));
  await page.getByText('中文').click();
  await expect(page.locator('.problems')).toContainText('step 0 rank 1 只存在于标杆侧');
  await expect(page.locator('.verdict details')).toContainText('因此节点没有调用栈和源码行');
  await page.evaluate(() => (location.hash = 'node=Gone'));
  await expect(page.getByRole('alert')).toContainText('调试侧没有名为“Gone”的节点');
  await expect(ui.rows.first()).toBeVisible();
});
