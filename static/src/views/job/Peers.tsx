// The other ends of the selected communication call.
import type { JSX } from 'preact';
import { t } from '../../i18n';
import { goToPeer, peers } from '../../state/trace';

/** With more peers than this, each is just its rank. */
const NAMED = 2;

export function Peers(): JSX.Element {
  const all = peers();
  return (
    <>
      {[...new Set(all.map(({ role }) => role))].map((role) => (
        <p class="relations peers">
          <span class="tag accent">{t().job.role[role]}</span>
          {all
            .filter((peer) => peer.role === role)
            .map((peer, at) => (
              <button type="button" class="link mono" title={peer.node} onClick={() => goToPeer(peer)}>
                {all.length <= NAMED || at === 0 ? t().job.ranks([peer.rank]) : peer.rank}
                {all.length <= NAMED && ` · ${peer.node}`}
              </button>
            ))}
        </p>
      ))}
    </>
  );
}
