// node bench/browser.mjs TARGET GOLDEN: times the viewer in headless Chromium.
//
// An action is timed from its input event to the end of the frame that first shows its result. Every action is
// on a node or a text that the page has not asked for before, so each includes its round trip to the server.
import { createRequire } from 'node:module';
import { gzipSync } from 'node:zlib';
import { launchOptions, startViewer } from '../static/tests/support/programs.js';

const { chromium } = createRequire(new URL('../static/', import.meta.url))('@playwright/test');
const OPENINGS = 5;
const ROUNDS = 20;

const paths = process.argv.slice(2);
if (paths.length === 0) {
  console.error('usage: node bench/browser.mjs TARGET GOLDEN');
  process.exit(2);
}

function report(name, times) {
  const sorted = [...times].sort((a, b) => a - b);
  const at = (share) => `${sorted[Math.floor((sorted.length - 1) * share)]?.toFixed(0)} ms`.padStart(8);
  console.log(`${name.padEnd(36)} median ${at(0.5)}   90th ${at(0.9)}   (${times.length} runs)`);
}

/** Does `act`, and returns the milliseconds from its `event` until an element that fits `selector` is drawn. */
async function timed(page, event, selector, act) {
  await page.evaluate(
    ([event, selector]) => {
      window.elapsed = new Promise((done) => {
        let start;
        addEventListener(event, ({ timeStamp }) => (start = timeStamp), { once: true, capture: true });
        const observer = new MutationObserver(() => {
          if (start === undefined || !document.querySelector(selector)) return;
          observer.disconnect();
          // A message posted in an animation frame arrives once that frame is painted.
          const { port1, port2 } = new MessageChannel();
          port1.onmessage = () => done(performance.now() - start);
          requestAnimationFrame(() => port2.postMessage(null));
        });
        observer.observe(document.body, { subtree: true, childList: true, attributes: true });
      });
    },
    [event, selector],
  );
  await act();
  const elapsed = await page.evaluate(() => window.elapsed);
  await page.waitForTimeout(100);
  return elapsed;
}

const named = (name) => `[data-name=${JSON.stringify(name)}]`;

/** Moves down the tree until a row on screen fits `selector` and was not used before. */
async function freshRow(page, selector, used) {
  for (let tries = 0; tries < 200; tries++) {
    const names = await page
      .locator(`[role=treeitem]${selector}`)
      .evaluateAll((rows) => rows.map((row) => row.dataset.name));
    const name = names.find((each) => !used.has(each));
    if (name) {
      used.add(name);
      await page.locator(named(name)).first().scrollIntoViewIfNeeded();
      await page.waitForTimeout(100);
      return name;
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

async function timeSearch(page) {
  const times = { search: [], reveal: [] };
  for (let round = 0; round < ROUNDS; round++) {
    const text = `.${round * 7 + 20}.forward`;
    const shown = `.result .name[title$="${text}"]`;
    times.search.push(await timed(page, 'input', shown, () => page.locator('#search').fill(text)));
    const revealed = `[role=treeitem][aria-selected=true][data-name$="${text}"]`;
    times.reveal.push(await timed(page, 'keydown', revealed, () => page.keyboard.press('Enter')));
  }
  await page.keyboard.press('Escape');
  report('search', times.search);
  report('go to a result', times.reveal);
}

async function timeGraph(page) {
  const times = [];
  await page.keyboard.press('x');
  await page.keyboard.press('g');
  await page.locator('.box').first().waitFor();
  const used = new Set();
  for (let round = 0; round < 10 * ROUNDS && times.length < ROUNDS; round++) {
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
      ['.suspect', '.details h2', '[role=treeitem][aria-selected=true]'].every((part) =>
        document.querySelector(part),
      ),
    );
    openings.push(Date.now() - start);
    if (round < OPENINGS) continue;

    report('precigraph view to first suspect', openings);
    await timeTree(page);
    await timeSearch(page);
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
