// The ranked causes, over all steps and ranks.
import type { JSX } from 'preact';
import { useEffect, useRef } from 'preact/hooks';
import type { Suspect } from '../../data/types';
import { t } from '../../i18n';
import { lastSegments } from '../../model/format';
import { goToSuspect, isSelectedSuspect, jumpTo, jumpToTarget } from '../../state/selection';
import { single, summary } from '../../state/session';
import { RedumpButton } from '../Redump';
import { traceFrom } from '../../state/trace';
import { Empty } from '../controls';
import { StateIcon } from '../icons';

function Repeats({ suspect }: { suspect: Suspect }): JSX.Element {
  return (
    <details>
      <summary title={t().repeatsHelp}>{t().repeats(suspect.repeats)}</summary>
      {suspect.repeated_at.map((name) => (
        <button type="button" class="link mono" onClick={() => jumpToTarget(name, suspect)}>
          {name}
        </button>
      ))}
      {suspect.repeats > suspect.repeated_at.length && '…'}
    </details>
  );
}

interface CardProps {
  suspect: Suspect;
  index: number;
  current: boolean;
  /** The result has several steps or ranks. */
  several: boolean;
}

function Card({ suspect, index, current, several }: CardProps): JSX.Element {
  const card = useRef<HTMLLIElement>(null);

  const farthest = suspect.path.at(-1);
  useEffect(() => {
    if (current) card.current?.scrollIntoView({ block: 'nearest' });
  }, [current]);

  return (
    <li ref={card} class="suspect" aria-current={current}>
      <button type="button" class="suspect-body" onClick={() => goToSuspect(index)}>
        <span class="suspect-title">
          <StateIcon state={suspect.verdict} />
          <b class="spring">{suspect.node.split(/(?<=\.)/).map((part) => [part, <wbr />])}</b>
          <span class="ordinal">{index + 1}</span>
        </span>
        <span class="reason">{t().reason({ ...suspect, state: suspect.verdict })}</span>
        {suspect.source && (
          <span class="source" title={suspect.source}>
            <span>{lastSegments(suspect.source, 1)}</span>
            {suspect.code && <code>{suspect.code}</code>}
          </span>
        )}
      </button>
      <div class="suspect-foot">
        {several && <span>{t().place(suspect.step, suspect.rank)}</span>}
        {suspect.origin?.rank_at_fault != null && (
          <span>{t().job.atFault(suspect.origin.rank_at_fault)}</span>
        )}
        {suspect.consequences > 0 && farthest && (
          <button
            type="button"
            class="link"
            title={t().consequencesHelp}
            onClick={() =>
              jumpTo({ side: 'target', node: farthest }, suspect, traceFrom({ ...suspect, node: farthest }))
            }
          >
            {t().consequences(suspect.consequences)}
          </button>
        )}
        {suspect.repeats > 0 && <Repeats suspect={suspect} />}
      </div>
    </li>
  );
}

export function SuspectsPanel(): JSX.Element {
  const { suspects = [], graphs = [] } = summary.value ?? {};
  if (suspects.length === 0) {
    return (
      <Empty>
        <b>{t().noSuspects}</b>
        <p>{single.value ? t().noSuspectsAlone : t().noSuspectsHelp}</p>
      </Empty>
    );
  }
  return (
    <>
      <ol class="suspects">
        {suspects.map((suspect, index) => (
          <Card
            suspect={suspect}
            index={index}
            current={isSelectedSuspect(suspect)}
            several={graphs.length > 1}
          />
        ))}
      </ol>
      <RedumpButton of="suspects" />
    </>
  );
}
