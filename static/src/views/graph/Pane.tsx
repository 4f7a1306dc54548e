// One side's graph, with panning and zooming.
import type { ComponentChildren, JSX } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import type { Side } from '../../data/types';
import { t } from '../../i18n';
import { type Camera, cameras, moveCameras } from '../../state/camera';
import { type Shown, aimCamera, scenes } from '../../state/scenes';
import { single } from '../../state/session';
import { Empty, Failure, Loading, drag, useSize } from '../controls';
import { ArrowHeads, ContentsView } from './Boxes';
import { Minimap } from './Minimap';

const DRAG_PIXELS = 4;
const LINE_PIXELS = 24;

/** Only this is drawn again while the camera moves. */
function Lens({ camera, children }: { camera: Camera; children: ComponentChildren }): JSX.Element {
  const { x, y, scale } = camera.look.value;
  const { width, height } = camera.size.value;
  const shift = `${Math.round(width / 2 - x * scale)} ${Math.round(height / 2 - y * scale)}`;
  return (
    <g class={scale < 0.35 ? 'lens far' : 'lens'} transform={`translate(${shift}) scale(${scale})`}>
      {children}
    </g>
  );
}

export function Pane({ side }: { side: Side }): JSX.Element {
  const camera = cameras[side];
  const [frame, size] = useSize<HTMLDivElement>();
  const { value: shown, error } = scenes[side].state.value;
  const aimed = useRef<Shown>();
  const dragged = useRef(false);

  useLayoutEffect(() => {
    camera.size.value = size;
    if (!shown || shown === aimed.current || size.height === 0) return;
    aimCamera(side, shown, aimed.current);
    aimed.current = shown;
  }, [camera, side, shown, size]);

  function onPointerDown(start: PointerEvent): void {
    let last = start;
    dragged.current = false;
    drag(start, (now) => {
      const dx = last.clientX - now.clientX;
      const dy = last.clientY - now.clientY;
      if (!dragged.current && Math.hypot(dx, dy) < DRAG_PIXELS) return;
      dragged.current = true;
      last = now;
      moveCameras((each) => each.pan(dx, dy), side);
    });
  }

  // A pinch on a touchpad arrives as a wheel event with Ctrl.
  function onWheel(event: JSX.TargetedWheelEvent<SVGSVGElement>): void {
    event.preventDefault();
    const unit = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : LINE_PIXELS;
    const box = event.currentTarget.getBoundingClientRect();
    const x = event.clientX - box.left - box.width / 2;
    const y = event.clientY - box.top - box.height / 2;
    const factor = Math.exp(-Math.max(-25, Math.min(25, event.deltaY * unit)) / 120);
    if (event.ctrlKey || event.metaKey) moveCameras((each) => each.zoom(factor, x, y), side);
    else moveCameras((each) => each.pan(event.deltaX * unit, event.deltaY * unit), side);
  }

  const drawn = shown?.scene.root.boxes.length ? shown : undefined;
  return (
    <div class="pane" role="group" aria-label={t().side[side]}>
      <div ref={frame} class="pane-frame">
        {error !== undefined && <Failure error={error} />}
        {!shown && error === undefined && <Loading />}
        {shown && !drawn && <Empty>{t().noRows}</Empty>}
        {drawn && (
          <svg
            class="canvas"
            onPointerDown={onPointerDown}
            onWheel={onWheel}
            onClickCapture={(event) => dragged.current && event.stopPropagation()}
          >
            <ArrowHeads side={side} />
            <Lens camera={camera}>
              <ContentsView
                side={side}
                contents={drawn.scene.root}
                outer={null}
                top={0}
                focus={drawn.focus}
              />
            </Lens>
          </svg>
        )}
        {!single.value && <span class="pane-label">{t().side[side]}</span>}
      </div>
      <div class="minimap">{drawn && <Minimap side={side} shown={drawn} />}</div>
    </div>
  );
}
