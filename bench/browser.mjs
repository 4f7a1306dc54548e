// node bench/browser.mjs TARGET GOLDEN, or RESULT: times the viewer in headless Chromium.
//
// An action is timed from its input event to the end of the frame that first shows its result. Every action is
// on a node or a text that the page has not asked for before, so each includes its round trip to the server. The
// one exception is the next search result, which the page fetches ahead.
import { createRequire } from 'node:module';
import { gzipSync } from 'node:zlib';
import { launchOptions, startViewer } from '../static/tests/support/programs.js';

const { chromium } = createRequire(new URL('../static/', import.meta.url))('@playwright/test');
const OPENINGS = 5;
const ROUNDS = 20;

const paths = process.argv.slice(2);
if (paths.length === 0) {
  console.error('usage: node bench/browser.mjs TARGET GOLDEN, or RESULT');
  process.exit(2);
}

function report(name, times) {
  if (times.length === 0) return;
  const sorted = [...times].sort((a, b) => a - b);
  const at = (share) => `${sorted[Math.floor((sorted.length - 1) * share)].toFixed(0)} ms`.padStart(8);
  console.log(
    `${name.padEnd(36)} best ${at(0)}   median ${at(0.5)}   90th ${at(0.9)}   (${times.length} runs)`,
  );
}

/** Does `act`, and returns the milliseconds from its `event` until an element that fits `selector` shows `text`. */
async function timed(page, event, selector, act, text = '') {
  await page.evaluate(
    ([event, selector, text]) => {
      window.elapsed = new Promise((done, fail) => {
        setTimeout(() => fail(new Error(`nothing fits ${selector}`)), 60_000);
        let start;
        addEventListener(event, ({ timeStamp }) => (start = timeStamp), { once: true, capture: true });
        const observer = new MutationObserver(() => {
          if (start === undefined || !document.querySelector(selector)?.textContent.includes(text)) return;
          observer.disconnect();
          // A message posted in an animation frame arrives once that frame is painted.
          const { port1, port2 } = new MessageChannel();
          port1.onmessage = () => done(performance.now() - start);
          requestAnimationFrame(() => port2.postMessage(null));
        });
        observer.observe(document.body, {
          subtree: true,
          childList: true,
          attributes: true,
          characterData: true,
        });
      });
    },
    [event, selector, text],
  );
  await act();
  const elapsed = await page.evaluate(() => window.elapsed);
  await page.waitForTimeout(100);
  return elapsed;
}

const named = (name) => `[data-name=${JSON.stringify(name)}]`;

/** Moves down the tree until a row on screen fits `selector` and was not used before. */
async function freshRow(page, selector, used) {
  for (let tries = 0; tries < 20; tries++) {
    const names = await page
      .locator(`[role=treeitem]${selector}`)
      .evaluateAll((rows) => rows.map((row) => row.dataset.name));
    const name = names.find((each) => !used.has(each));
    if (name) {
      used.add(name);
      await page.locator(named(name)).first().scrollIntoViewIfNeeded();
      await page.waitForTimeout(100);
      // In a list of a million rows, scrolling by a few pixels can pass the row by.
      if (await page.locator(named(name)).count()) return name;
      continue;
    }
    await page.getByRole('tree').evaluate((tree) => tree.scrollBy(0, 300));
    await page.waitForTimeout(30);
  }
  return null;
}

async function timeTree(page) {
  const times = { select: [], expand: [] };
  const used = { select: new Set(), expand: new Set() };
  for (let round = 0; round < ROUNDS; round++) {
    const name = await freshRow(page, '[aria-selected=false]', used.select);
    if (!name) break;
    const shown = `.details h2[title=${JSON.stringify(name)}]`;
    times.select.push(
      await timed(page, 'click', shown, () =>
        page
          .locator(`${named(name)} .name`)
          .first()
          .click(),
      ),
    );
  }
  for (let round = 0; round < ROUNDS; round++) {
    const name = await freshRow(page, '[aria-expanded=false]', used.expand);
    if (!name) break;
    const shown = `${named(name)}[aria-expanded=true] + [role=treeitem]`;
    times.expand.push(
      await timed(page, 'click', shown, () =>
        page
          .locator(`${named(name)} button`)
          .first()
          .click(),
      ),
    );
  }
  report('select in the tree', times.select);
  report('expand in the tree', times.expand);
}

/** Target nodes from all over the graph, each far from the one before. */
async function spreadNodes(viewer) {
  const [origin, token] = viewer.url.split('#token=');
  const headers = { Authorization: `Bearer ${token}` };
  const ask = async (path) => (await fetch(`${origin}api/v1/comparisons/local${path}`, { headers })).json();
  const { suspects, graphs } = (await ask('')).summary;
  const { step, rank } = suspects[0] ?? graphs[0];
  const search = (offset) => ask(`/graphs/${step}/${rank}/search?side=target&limit=1&offset=${offset}`);
  const { total } = await search(0);
  const nodes = new Map();
  for (let round = 1; round <= ROUNDS; round++) {
    const [{ row }] = (await search(Math.floor(((round * 0.618) % 1) * total))).items;
    nodes.set(row.target.name, row.target);
  }
  return [...nodes.values()];
}

async function timeSearch(page, nodes) {
  const times = { search: [], reveal: [] };
  for (const { name } of nodes) {
    const text = JSON.stringify(name);
    const [shown, revealed] = [`.result .name[title*=${text}]`, `[aria-selected=true][data-name*=${text}]`];
    if (await page.locator(`${shown}, ${revealed}`).count()) continue;
    times.search.push(await timed(page, 'input', shown, () => page.locator('#search').fill(name)));
    times.reveal.push(await timed(page, 'keydown', revealed, () => page.keyboard.press('Enter')));
  }
  await page.keyboard.press('Escape');
  report('search', times.search);
  report('go to the next result', times.reveal);
}

async function timeChart(page) {
  const times = [];
  const chart = page.locator('.chart-canvas > svg');
  const { width, height } = (await chart.count()) ? await chart.boundingBox() : {};
  for (let round = 1; width && round <= ROUNDS; round++) {
    await chart.hover({ position: { x: width * (0.1 + 0.85 * ((round * 0.618) % 1)), y: height / 2 } });
    const [name] = await page.locator('.chart-tip > span').allTextContents();
    const revealed = `${named(name)}[aria-selected=true]`;
    if (!name || (await page.locator(revealed).count())) continue;
    await page.mouse.down();
    times.push(await timed(page, 'pointerup', revealed, () => page.mouse.up()));
  }
  report('go to a point of the chart', times);
}

async function timeOpFilter(page, nodes) {
  const times = [];
  await page.getByRole('button', { name: 'Filter by op' }).click();
  for (const [round, { op }] of nodes.entries()) {
    // The status names the term that matches nothing, so it tells this filter's answer from the last one's.
    await page.getByLabel('Op types').fill(`${op},unused${round}.`);
    const press = () => page.keyboard.press('Enter');
    times.push(await timed(page, 'keydown', '.op-filter mark', press, `unused${round}.`));
  }
  await page.getByRole('button', { name: 'Filter by op' }).click();
  report('filter by op', times);
}

async function timeGraph(page) {
  const times = [];
  await page.keyboard.press('x');
  report('show the graph', [await timed(page, 'keydown', '.box', () => page.keyboard.press('g'))]);
  const used = new Set();
  for (let round = 0; round < 5 * ROUNDS && times.length < ROUNDS; round++) {
    const closed = page.locator('.pane').first().locator('.box:not(.open):has(.toggle)');
    const names = await closed.evaluateAll((boxes) => boxes.map((box) => box.dataset.name));
    const name = names.find((each) => !used.has(each));
    if (!name) {
      await page.keyboard.press('Shift+S');
      continue;
    }
    used.add(name);
    const toggle = () =>
      page
        .locator(`${named(name)} .toggle`)
        .first()
        .dispatchEvent('click');
    times.push(await timed(page, 'click', `${named(name)}.open`, toggle));
    await toggle();
    await page.waitForTimeout(100);
  }
  report('expand in the graph', times);
}

const browser = await chromium.launch(launchOptions());
const openings = [];
for (let round = 1; round <= OPENINGS; round++) {
  const page = await browser.newPage({ viewport: { width: 1920, height: 1080 } });
  await page.waitForTimeout(500);
  const start = Date.now();
  const viewer = await startViewer(...paths);
  try {
    await page.goto(viewer.url, { waitUntil: 'commit' });
    await page.waitForFunction(() =>
      (document.querySelector('.suspect')
        ? ['.details h2', '[role=treeitem][aria-selected=true]']
        : ['[role=treeitem]']
      ).every((part) => document.querySelector(part)),
    );
    openings.push(Date.now() - start);
    if (round < OPENINGS) continue;

    report('precigraph view to first suspect', openings);
    await timeTree(page);
    const nodes = await spreadNodes(viewer);
    await timeSearch(page, nodes);
    await timeChart(page);
    await timeOpFilter(page, nodes);
    await timeGraph(page);
    const script = await (await fetch(new URL('app.js', viewer.url))).arrayBuffer();
    const largest = await page.evaluate(() =>
      Math.max(
        ...performance
          .getEntriesByType('resource')
          .flatMap((entry) => (entry.name.includes('/api/') ? entry.decodedBodySize : [])),
      ),
    );
    console.log(`script, gzipped: ${(gzipSync(script).length / 1000).toFixed(0)} KB`);
    console.log(`largest API answer: ${(largest / 1000).toFixed(0)} KB`);
  } finally {
    await page.close();
    await viewer.stop();
  }
}
await browser.close();
