// The whole scene in small, with what the pane shows of it. Graphs are tall, so it is squeezed more in height.
import type { JSX } from 'preact';
import type { Side, State } from '../../data/types';
import { t } from '../../i18n';
import { worseInside } from '../../model/format';
import type { Scene } from '../../model/scene';
import { type Camera, cameras, moveCameras } from '../../state/camera';
import type { Shown } from '../../state/scenes';
import { STATES } from '../../state/view';
import { drag } from '../controls';

function Window({ camera }: { camera: Camera }): JSX.Element {
  const { x, y, scale } = camera.look.value;
  const width = camera.size.value.width / scale;
  const height = camera.size.value.height / scale;
  return <rect class="window" x={x - width / 2} y={y - height / 2} width={width} height={height} />;
}

/** One path for the open modules and one for each state, the worst last. */
function outlines({ placed }: Scene): Map<State | 'open', string> {
  const paths = new Map((['open', ...[...STATES].reverse()] as const).map((state) => [state, '']));
  for (const { box, rect } of placed.values()) {
    const state = box.contents ? 'open' : (worseInside(box.item) ?? box.item.state);
    paths.set(state, `${paths.get(state)}M${rect.x} ${rect.y}h${rect.width}v${rect.height}h${-rect.width}z`);
  }
  return paths;
}

export function Minimap({ side, shown }: { side: Side; shown: Shown }): JSX.Element {
  const camera = cameras[side];
  const { width, height } = shown.scene.root;

  function onPointerDown(start: JSX.TargetedPointerEvent<SVGSVGElement>): void {
    const box = start.currentTarget.getBoundingClientRect();
    function follow({ clientX, clientY }: PointerEvent): void {
      const dx = ((clientX - box.left) / box.width) * width - camera.look.value.x;
      const dy = ((clientY - box.top) / box.height) * height - camera.look.value.y;
      moveCameras((each) => each.shift(dx, dy), side);
    }
    if (start.button === 0) follow(start);
    drag(start, follow);
  }

  return (
    <svg
      style={{ maxHeight: Math.max(40, height / 5) }}
      role="img"
      aria-label={t().minimap}
      viewBox={`0 0 ${width} ${height}`}
      preserveAspectRatio="none"
      onPointerDown={onPointerDown}
    >
      {Array.from(outlines(shown.scene), ([state, path]) => (
        <path class={state === 'open' ? 'open' : 'leaf'} data-state={state} d={path} />
      ))}
      <Window camera={camera} />
    </svg>
  );
}
