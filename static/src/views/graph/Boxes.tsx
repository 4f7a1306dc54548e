// Draws nested boxes and the wires between them, as far as they are near the screen.
import type { JSX } from 'preact';
import type { Side } from '../../data/types';
import { t } from '../../i18n';
import { formatError, isOff, worseInside } from '../../model/format';
import {
  type Box,
  type Contents,
  HEATS,
  NODE_HEIGHT,
  PAGER_HEIGHT,
  PAGER_WIDTH,
  type Wire,
  hasEarlier,
  hasLater,
  originOf,
} from '../../model/scene';
import { cameras } from '../../state/camera';
import { selectBox, toggleBox, turnPage } from '../../state/scenes';
import { single, source } from '../../state/session';
import { view } from '../../state/view';
import { openNodeMenu } from '../NodeMenu';
import { StateShape } from '../icons';

export function ArrowHeads({ side }: { side: Side }): JSX.Element {
  return (
    <defs>
      {HEATS.map((heat) => (
        <marker
          id={`${side}-${heat}`}
          markerUnits="userSpaceOnUse"
          markerWidth={8}
          markerHeight={6}
          refX={4}
          refY={5}
        >
          <path class="arrow-head" data-heat={heat} d="M.5 0h7L4 5.5z" />
        </marker>
      ))}
    </defs>
  );
}

function WireView({ side, wire, focus }: { side: Side; wire: Wire; focus: string | undefined }): JSX.Element {
  const { path, edge, heat, from, to } = wire;
  const touched = focus !== undefined && (from === focus || to === focus);
  return (
    <path
      class={touched ? 'wire touched' : 'wire'}
      data-heat={heat}
      d={path}
      marker-end={to === undefined ? undefined : `url(#${side}-${heat})`}
    >
      <title>
        {edge.error === null ? edge.shape : `${edge.shape}, ${t().slotError(formatError(edge.error))}`}
      </title>
    </path>
  );
}

interface BoxProps {
  side: Side;
  box: Box;
  /** Of the contents around it, in the whole scene. */
  top: number;
  focus: string | undefined;
}

function BoxView({ side, box, top, focus }: BoxProps): JSX.Element {
  const { item, label, contents, x, y, width, height } = box;
  const { name, kind, children, overflow } = item.node;
  const inside = contents ? null : worseInside(item);
  const stands = name === focus && (view.side.value === side || item.partner !== null);
  const figure = item.error !== null && !single.value ? formatError(item.error) : '';
  const tip = [
    name,
    `${t().state[item.state]} ${figure}`,
    item.node.shape,
    overflow && t().overflowHelp[overflow],
  ];
  return (
    <g transform={`translate(${x} ${y})`}>
      <g
        class={`box ${kind}${contents ? ' open' : ''}${box.blank ? ' blank' : ''}${item.filtered_out ? ' dimmed' : ''}`}
        data-name={name}
        data-shaded={box.depth % 2 === 1}
        data-state={inside ?? item.state}
        aria-current={stands}
        onClick={() => selectBox(side, box)}
        onDblClick={() => toggleBox(side, box)}
        onContextMenu={(event) => {
          selectBox(side, box);
          openNodeMenu(event);
        }}
      >
        <title>{tip.filter(Boolean).join('\n')}</title>
        {item.group && (
          <rect
            class="group-ring"
            x={-4}
            y={-4}
            width={width + 8}
            height={height + 8}
            rx={kind === 'api' ? 19 : 10}
          />
        )}
        <rect class="body" width={width} height={height} rx={kind === 'api' ? NODE_HEIGHT / 2 : 6} />
        <StateShape state={inside ?? item.state} x={9} y={7} />
        <text x={31} y={NODE_HEIGHT / 2}>
          <tspan class="main">{label.main}</tspan>
          {label.after}
        </text>
        {figure && side === 'target' && !contents && isOff(item.state) && (
          <text class="figure" x={width / 2 - 12} y={NODE_HEIGHT + 9}>
            {figure}
          </text>
        )}
        {children > 0 && (
          <g
            class="toggle"
            transform={`translate(${width - 26} 5)`}
            onDblClick={(event) => event.stopPropagation()}
            onClick={(event) => {
              event.stopPropagation();
              toggleBox(side, box);
            }}
          >
            <title>{contents ? t().collapse : t().expand}</title>
            <rect width={20} height={20} rx={4} />
            <path d={contents ? 'M6 10h8' : 'M6 10h8M10 6v8'} />
          </g>
        )}
      </g>
      {contents && <ContentsView side={side} contents={contents} outer={box} top={top + y} focus={focus} />}
    </g>
  );
}

function Pager({ contents, forward, y }: { contents: Contents; forward: boolean; y: number }): JSX.Element {
  const { offset, items, total } = contents.flow;
  const count = forward ? total - offset - items.length : offset;
  // An export holds one page of each module.
  const fixed = source.value?.id === null;
  return (
    <g
      class={fixed ? 'pager fixed' : 'pager'}
      transform={`translate(${contents.width / 2} ${y})`}
      onClick={() => fixed || turnPage(contents, forward)}
    >
      <rect x={-PAGER_WIDTH / 2} width={PAGER_WIDTH} height={24} rx={12} />
      <text y={12}>
        {fixed ? t().omitted(count) : forward ? `↓ ${t().later(count)}` : `↑ ${t().earlier(count)}`}
      </text>
    </g>
  );
}

interface ContentsProps {
  side: Side;
  contents: Contents;
  outer: Box | null;
  /** Of `outer`, in the whole scene. */
  top: number;
  focus: string | undefined;
}

export function ContentsView({ side, contents, outer, top, focus }: ContentsProps): JSX.Element {
  const { x, y } = originOf(contents, outer);
  const { flow, height } = contents;
  const from = cameras[side].drawnFrom.value - top - y;
  const to = cameras[side].drawnTo.value - top - y;
  const wires = contents.wires.filter((wire) => wire.top < to && wire.bottom > from);
  const boxes = contents.boxes.filter((box) => box.y < to && box.y + box.height > from);
  const bottom = height - (hasEarlier(flow) ? 2 : 1) * PAGER_HEIGHT;
  return (
    <g transform={`translate(${x} ${y})`}>
      {wires.map((wire) => (
        <WireView side={side} wire={wire} focus={focus} />
      ))}
      {boxes.map((box) => (
        <BoxView key={box.item.node.name} side={side} box={box} top={top + y} focus={focus} />
      ))}
      {hasEarlier(flow) && <Pager contents={contents} forward={false} y={-24} />}
      {hasLater(flow) && <Pager contents={contents} forward y={bottom} />}
    </g>
  );
}
