// Each side's call stack, innermost frame first.
import type { JSX } from 'preact';
import { SIDES } from '../../data/address';
import type { NodeDetail } from '../../data/types';
import { t } from '../../i18n';
import { lastSegments, parseFrame } from '../../model/format';
import { single } from '../../state/session';
import { copyText } from '../../state/toast';
import { changeView, view } from '../../state/view';
import { Empty, IconButton, Tabs } from '../controls';

interface Stack {
  title: string;
  frames: string[];
  source: string | null;
}

function Frames({ frames, source }: Stack): JSX.Element {
  if (frames.length === 0) return <Empty>{t().noStack}</Empty>;
  return (
    <ol>
      {frames.map(parseFrame).map(({ file, line, scope, code }) => (
        <li class={`${file}:${line}` === source ? 'own' : undefined}>
          {file && (
            <p title={`${file}:${line}`}>
              <b>
                {lastSegments(file, 2)}:{line}
              </b>{' '}
              {scope}
            </p>
          )}
          <code>{code}</code>
        </li>
      ))}
    </ol>
  );
}

/** Equal stacks are shown once. */
function stacksOf(node: NodeDetail): Stack[] {
  const stacks = SIDES.flatMap((side): Stack[] => {
    const own = node[side];
    if (!own) return [];
    const title = single.value ? t().tab.stack : t().side[side];
    return [{ title, frames: view.fullStack.value ? own.stack : own.short_stack, source: own.source }];
  });
  const [target, golden] = stacks;
  const equal = target && golden && target.frames.join('\n') === golden.frames.join('\n');
  return equal ? [{ ...target, title: t().sameStack }] : stacks;
}

export function Stacks({ node }: { node: NodeDetail }): JSX.Element {
  return (
    <div class="stacks scrolls">
      {stacksOf(node).map((stack, at) => (
        <section>
          <h3 class="list-head">
            <span class="spring">{stack.title}</span>
            {at === 0 && (
              <Tabs
                kind="segments"
                value={view.fullStack.value}
                options={[
                  [false, t().shortStack],
                  [true, t().fullStack],
                ]}
                onChange={(fullStack) => changeView({ fullStack })}
              />
            )}
            <IconButton
              icon="copy"
              label={t().copyStack}
              disabled={stack.frames.length === 0}
              onClick={() => copyText(stack.frames.join('\n'))}
            />
          </h3>
          <Frames {...stack} />
        </section>
      ))}
    </div>
  );
}
