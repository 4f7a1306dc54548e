// Where each pane of the graph view looks.
import { computed, signal } from '@preact/signals';
import { SIDES } from '../data/address';
import type { Side } from '../data/types';
import type { Rect, Size } from '../model/layout';
import type { Scene } from '../model/scene';
import { view } from './view';

const MIN_SCALE = 0.02;
const MAX_SCALE = 2.5;
const MARGIN = 24;
const DRAW_STEP = 250;

/** The point of the scene that is in the middle of the pane. */
export interface Look {
  x: number;
  y: number;
  scale: number;
}

export class Camera {
  readonly look = signal<Look>({ x: 0, y: 0, scale: 1 });
  readonly size = signal<Size>({ width: 0, height: 0 });
  /** The heights in the scene between which things are drawn. They move in steps, so most pans draw nothing anew. */
  readonly drawnFrom = computed(() => Math.floor((this.look.value.y - this.reach()) / DRAW_STEP) * DRAW_STEP);
  readonly drawnTo = computed(() => Math.ceil((this.look.value.y + this.reach()) / DRAW_STEP) * DRAW_STEP);
  scene: Scene | undefined;
  /** The name of the node to centre on. */
  focus: string | undefined;

  constructor(private readonly saved: typeof view.targetCamera) {}

  private reach(): number {
    return this.size.value.height / 2 / this.look.value.scale + MARGIN;
  }

  /** `chosen` looks go into the URL; others follow from the selection. */
  private set(look: Look, chosen: boolean): void {
    const { width = 0, height = 0 } = this.scene?.root ?? {};
    const x = Math.max(0, Math.min(width, look.x));
    const y = Math.max(0, Math.min(height, look.y));
    this.look.value = { x, y, scale: look.scale };
    if (chosen || this.saved.peek())
      this.saved.value = `${x.toFixed()}_${y.toFixed()}_${look.scale.toFixed(3)}`;
  }

  /** Returns whether the URL held a look. */
  restore(): boolean {
    const [x = NaN, y = NaN, scale = NaN] = this.saved.peek().split('_').map(Number);
    const valid = Number.isFinite(x + y) && scale >= MIN_SCALE && scale <= MAX_SCALE;
    if (valid) this.set({ x, y, scale }, true);
    return valid;
  }

  /** In the scene's units. */
  shift(dx: number, dy: number, chosen = true): void {
    const { x, y, scale } = this.look.peek();
    this.set({ x: x + dx, y: y + dy, scale }, chosen);
  }

  /** In pixels. */
  pan(dx: number, dy: number): void {
    this.shift(dx / this.look.peek().scale, dy / this.look.peek().scale);
  }

  /** The point this many pixels from the pane's middle stays where it is. */
  zoom(factor: number, aboutX = 0, aboutY = 0): void {
    const { x, y, scale: before } = this.look.peek();
    const scale = Math.max(MIN_SCALE, Math.min(MAX_SCALE, before * factor));
    const change = 1 / before - 1 / scale;
    this.set({ x: x + aboutX * change, y: y + aboutY * change, scale }, true);
  }

  fit(): void {
    if (!this.scene) return;
    const { width, height } = this.scene.root;
    const pane = this.size.peek();
    const scale = Math.min(1, (pane.width - MARGIN) / width, (pane.height - MARGIN) / height);
    this.set({ x: width / 2, y: height / 2, scale: Math.max(MIN_SCALE, scale) }, true);
  }

  /** A box too tall for the pane is shown from its top. */
  centreOn(rect: Rect, chosen = false): void {
    const scale = this.look.peek().scale < 0.5 ? 1 : this.look.peek().scale;
    const reach = this.size.peek().height / 2 / scale - 2 * MARGIN;
    this.set({ x: rect.x + rect.width / 2, y: rect.y + Math.min(rect.height / 2, reach), scale }, chosen);
  }

  /** On the focus, or without one on the start of the graph. */
  centre(): void {
    if (!this.scene) return;
    const { width, height } = this.scene.root;
    const whole = { x: 0, y: MARGIN, width, height };
    const { rect = whole, outer } = this.scene.placed.get(this.focus ?? '') ?? {};
    this.centreOn(rect);
    // Sideways, as much of the module around it is shown as keeps the box in sight.
    const { x, scale } = this.look.peek();
    const slack = Math.max(0, (this.size.peek().width / scale - rect.width) / 2 - MARGIN);
    const middle = (outer ?? whole).x + (outer ?? whole).width / 2;
    this.shift(Math.max(-slack, Math.min(slack, middle - x)), 0, false);
  }

  /** Whether the top of the box is on screen. */
  sees({ x, y, width }: Rect): boolean {
    const look = this.look.peek();
    const pane = this.size.peek();
    return (
      Math.abs(x + width / 2 - look.x) * look.scale < pane.width / 2 &&
      Math.abs(y + 15 - look.y) * look.scale < pane.height / 2 - 10
    );
  }
}

export const cameras: Record<Side, Camera> = {
  target: new Camera(view.targetCamera),
  golden: new Camera(view.goldenCamera),
};

/** Moves both panes if they are in step, and otherwise the one on `side`. */
export function moveCameras(move: (camera: Camera) => void, side: Side = view.side.value): void {
  for (const each of view.apart.value ? [side] : SIDES) if (cameras[each].scene) move(cameras[each]);
}
