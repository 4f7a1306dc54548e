// One pair of tensors, element by element: where they differ, by how much, and what their values are like.
import type { JSX } from 'preact';
import type { Pictures } from '../../data/pictures';
import { t } from '../../i18n';
import { formatFigure } from '../../model/format';
import { pictured, pictures } from '../../state/pictures';
import { Empty, Failure, Loading, Sheet } from '../controls';
import { HeatMap } from './HeatMap';
import { ErrorHistogram, ValueHistogram } from './Histograms';

const DIGITS = 7;

function Worst({ worst }: Pictures): JSX.Element {
  const words = t().pictures;
  return (
    <section class="worst" aria-label={words.worst}>
      <h3>{words.worst}</h3>
      {worst.length === 0 ? (
        <Empty>{words.allEqual}</Empty>
      ) : (
        <div class="scrolls" tabIndex={0}>
          <table class="mono">
            <thead>
              <tr>
                <th>{words.index}</th>
                <th>{t().side.target}</th>
                <th>{t().side.golden}</th>
                <th>{words.error}</th>
              </tr>
            </thead>
            <tbody>
              {worst.map(({ index, target, golden, error }) => (
                <tr>
                  <td>[{index.join(', ')}]</td>
                  <td>{formatFigure(target, DIGITS)}</td>
                  <td>{formatFigure(golden, DIGITS)}</td>
                  <td>{formatFigure(error, 3)}</td>
                </tr>
              ))}
            </tbody>
          </table>
        </div>
      )}
    </section>
  );
}

export function PictureSheet(): JSX.Element | null {
  const query = pictured.value;
  if (!query) return null;
  const { value, error, loading } = pictures.state.value;
  const shape = value ? ` [${value.shape.join(', ')}]` : '';
  return (
    <Sheet
      title={t().pictures.title}
      note={`${query.node} · ${query.slot}${shape}`}
      onClose={() => (pictured.value = null)}
    >
      {value ? (
        <div class="pictures" aria-busy={loading}>
          <HeatMap {...value} onAxes={(axes) => (pictured.value = { ...query, ...axes })} />
          <Worst {...value} />
          <ValueHistogram {...value} />
          <ErrorHistogram {...value} />
        </div>
      ) : error ? (
        <Failure error={error} />
      ) : (
        <Loading />
      )}
    </Sheet>
  );
}
