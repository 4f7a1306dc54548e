// The stretch of records that the chart shows.
import { computed } from '@preact/signals';
import { resource } from './resource';
import { chartShown } from './preferences';
import { detail } from './selection';
import { graph } from './session';
import { navigate, view } from './view';

const BUCKETS = 400;
const NARROWEST = 8;

export const zoomed = computed(() => view.from.value !== undefined || view.to.value !== undefined);

/** The brushed stretch, or else the chosen micro step's, or else everything. */
export const chart = resource(() => {
  const current = graph.value;
  if (!current || !chartShown.value) return null;
  if (zoomed.value) return current.chart({ buckets: BUCKETS, from: view.from.value, to: view.to.value });
  const whole = current.chart({ buckets: BUCKETS });
  const micro = view.micro.value;
  if (micro === undefined) return whole;
  return whole.then(({ micro_steps }) =>
    current.chart({ buckets: BUCKETS, from: micro_steps[micro], to: micro_steps[micro + 1] }),
  );
});

export function zoomChart(from: number, to: number): void {
  const records = chart.state.value.value?.records ?? 0;
  const span = Math.min(records, Math.max(NARROWEST, Math.round(to - from)));
  const start = Math.max(0, Math.min(records - span, Math.round((from + to - span) / 2)));
  navigate({ from: start, to: start + span });
}

export function resetChart(): void {
  navigate({ from: undefined, to: undefined });
}

export async function zoomChartOnSelection(): Promise<void> {
  const shown = await chart.settled();
  if (!shown) return;
  const centre = (await detail.settled())?.row.target?.order ?? (shown.from + shown.to) / 2;
  const reach = (shown.to - shown.from) / 8;
  zoomChart(centre - reach, centre + reach);
}
