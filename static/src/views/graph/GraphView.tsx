// The graph view: a pane for each side, with the controls that they share.
import type { JSX } from 'preact';
import { t } from '../../i18n';
import { HEATS } from '../../model/scene';
import { moveCameras } from '../../state/camera';
import { ZOOM_STEP } from '../../state/commands';
import { targetPaneShare } from '../../state/preferences';
import { graphSummary, single } from '../../state/session';
import { IconButton, Split } from '../controls';
import { Pane } from './Pane';

export function GraphView(): JSX.Element {
  return (
    <div class="graph-view">
      {single.value ? (
        <Pane side="target" />
      ) : (
        <Split direction="row" share={targetPaneShare}>
          <Pane side="target" />
          <Pane side="golden" />
        </Split>
      )}
      <div class="graph-foot">
        {graphSummary.value?.kernel_edges === 'ge-graph' ? (
          <span title={t().kernel.realEdgesHelp}>{t().kernel.realEdges}</span>
        ) : (
          <span title={t().inferredHelp}>{t().inferredEdges}</span>
        )}
        {!single.value &&
          HEATS.map((heat) => (
            <span class="heat-key">
              <svg aria-hidden="true">
                <path class="wire" data-heat={heat} d="M0 5h18" />
              </svg>
              {t().heat[heat]}
            </span>
          ))}
        <span class="spring" />
        <div class="button-row">
          <IconButton
            icon="minus"
            label={t().zoomOut}
            shortcut="S"
            onClick={() => moveCameras((camera) => camera.zoom(1 / ZOOM_STEP))}
          />
          <IconButton
            icon="plus"
            label={t().zoomIn}
            shortcut="W"
            onClick={() => moveCameras((camera) => camera.zoom(ZOOM_STEP))}
          />
          <IconButton
            icon="fit"
            label={t().fit}
            shortcut="F"
            onClick={() => moveCameras((camera) => camera.fit())}
          />
          <IconButton
            icon="centre"
            label={t().centre}
            shortcut="."
            onClick={() => moveCameras((camera) => camera.centre())}
          />
        </div>
      </div>
    </div>
  );
}
