// Every key, and what the symbols mean.
import type { JSX } from 'preact';
import { t } from '../i18n';
import type { Messages } from '../i18n/en';
import { type KeyGroup, helpShown, keyGroups } from '../state/commands';
import { STATES } from '../state/view';
import { Sheet } from './controls';
import { Icon, StateIcon } from './icons';

const KINDS = ['module', 'api', 'collection', 'gradients'] as const;
const KEY_NAMES: Record<string, string> = {
  ArrowDown: '↓',
  ArrowUp: '↑',
  ArrowLeft: '←',
  ArrowRight: '→',
  PageDown: 'PgDn',
  PageUp: 'PgUp',
  'Ctrl+z': 'Ctrl Z',
};

function keyName(key: string): string {
  if (/^[A-Z]$/.test(key)) return `⇧${key}`;
  return KEY_NAMES[key] ?? (key.length === 1 ? key.toUpperCase() : key);
}

function Keys({ name, commands }: KeyGroup): JSX.Element {
  return (
    <section>
      <h3>{t().keyGroup[name]}</h3>
      {Object.entries(commands).map(([command, bindings]) => (
        <p>
          <span class="spring">{t().command[command as keyof Messages['command']]}</span>
          {bindings.map(([key]) => (
            <kbd>{keyName(key)}</kbd>
          ))}
        </p>
      ))}
    </section>
  );
}

function Legend(): JSX.Element {
  return (
    <div class="help-legend">
      <h3>{t().legend}</h3>
      <div>
        {STATES.map((state) => (
          <p>
            <StateIcon state={state} label="" />
            <b>{t().state[state]}</b>
            {t().stateHelp[state]}
          </p>
        ))}
      </div>
      <div>
        {KINDS.map((kind) => (
          <p>
            <Icon name={kind} />
            {t().kind[kind]}
          </p>
        ))}
        <p>
          <span class="fused-swatch" />
          {t().fusedGroup}
        </p>
      </div>
      <div>
        <p>{t().inferredHelp}</p>
        <p>{t().mouse}</p>
      </div>
    </div>
  );
}

export function HelpSheet(): JSX.Element | null {
  if (!helpShown.value) return null;
  return (
    <Sheet title={t().help} onClose={() => (helpShown.value = false)}>
      <div class="help-keys">
        {keyGroups().map((group) => (
          <Keys {...group} />
        ))}
      </div>
      <Legend />
    </Sheet>
  );
}
