import { effect } from '@preact/signals';
import { render } from 'preact';
import { handleKey } from './state/commands';
import { noticeOtherEdits } from './state/matching';
import { language, theme, token } from './state/preferences';
import { jumps } from './state/selection';
import { completeView, startSession } from './state/session';
import { followAddress } from './state/view';
import { App } from './views/App';

followAddress((given) => {
  if (given) token.value = given;
  completeView();
  jumps.value++;
});
startSession();

effect(() => {
  document.documentElement.dataset.theme = theme.value;
  document.documentElement.lang = language.value === 'zh' ? 'zh-CN' : 'en';
});

addEventListener('keydown', handleKey);
addEventListener('focus', noticeOtherEdits);

const root = document.getElementById('app');
if (root) render(<App />, root);
