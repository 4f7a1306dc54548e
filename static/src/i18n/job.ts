// The words for several steps and ranks, in both languages.
import type { State } from '../data/types';
import { formatCount } from '../model/format';

/** 0, 1, 2, 3, 8 is "0–3, 8". */
function listed(ranks: number[]): string {
  const runs: number[][] = [];
  for (const rank of ranks) {
    if (runs.at(-1)?.at(-1) === rank - 1) runs.at(-1)?.push(rank);
    else runs.push([rank]);
  }
  return runs.map((run) => (run.length > 2 ? `${run[0]}–${run.at(-1)}` : run.join(', '))).join(', ');
}

export const jobEn = {
  heatMap: 'State and error by step and rank',
  begins: (place: string) => `First suspect: ${place}`,
  hint: 'Click to select, double-click to open, drag to zoom',
  stateHelp: {
    error: 'A difference starts on this step and rank, or its dump cannot pass',
    warning: 'A difference starts here, but near the noise',
    inherited: 'Only carries a difference from another rank or an earlier step',
    pass: 'Agrees within noise',
  } as Partial<Record<State, string>>,
  largestError: 'Largest error',
  depthHelp: 'The deeper the colour, the larger the largest error of any output',
  noGraph: 'No graph for this step and rank',
  suspects: (count: number) => `${formatCount(count)} suspect${count === 1 ? '' : 's'}`,
  worstOf: (steps: string, ranks: string) => `worst of step ${steps}, rank ${ranks}`,

  trend: { step: 'Over steps', rank: 'Over ranks' },
  noTrend: 'This node has no target tensor with statistics to follow over steps and ranks.',
  notThere: 'no data',

  ranks: (ranks: number[]) => `rank${ranks.length === 1 ? '' : 's'} ${listed(ranks)}`,
  role: { send: 'Sends to', receive: 'Receives from', send_receive: 'Exchanges with' },
  goToPeer: (rank: number) => `Go to the peer on rank ${rank}`,
  noPeer: 'This node has no peer on another rank.',

  ranOn: 'Ran on',
  atFault: (rank: number) => `The difference is on rank ${rank}`,
  merged: 'merged',
  how: 'How they were combined',
  kind: {
    replicas: 'Replicas.',
    shards: 'Shards.',
    sum: 'Partial sums.',
    diverged: 'Replicas that disagree.',
    unknown: 'Not compared.',
  },
  kindHelp: {
    replicas: 'Every rank holds the same tensor.',
    shards:
      'The largest Max, the least Min, the Mean weighted by size, and the root of the summed squared Norms.',
    sum: 'The statistics are those of the collective that adds them up.',
    diverged: 'They should be equal. One of them stands for all.',
    unknown: 'Each rank holds another tensor of the full size, and their statistics cannot be added up.',
  },

  command: {
    job: 'Heat map of the job',
    trend: 'Trend of the node',
    peer: 'Go to the peer on another rank',
    acrossRanks: 'Next or previous rank',
    acrossSteps: 'Next or previous step',
    openCell: 'Open it in the tree',
  },
};

export const jobZh: typeof jobEn = {
  heatMap: '各 step 与 rank 的状态和误差',
  begins: (place) => `首个可疑节点：${place}`,
  hint: '单击选择，双击打开，拖动缩放',
  stateHelp: {
    error: '差异始于此 step 与 rank，或其 dump 无法通过',
    warning: '差异始于此处，但接近噪声',
    inherited: '仅带有来自其他 rank 或更早 step 的差异',
    pass: '在噪声范围内一致',
  },
  largestError: '最大误差',
  depthHelp: '颜色越深，各输出中的最大误差越大',
  noGraph: '此 step 与 rank 没有图',
  suspects: (count) => `${formatCount(count)} 个可疑节点`,
  worstOf: (steps, ranks) => `step ${steps}、rank ${ranks} 中最严重者`,

  trend: { step: '随 step 变化', rank: '随 rank 变化' },
  noTrend: '此节点没有带统计量的调试侧张量，无法查看其随 step 与 rank 的变化。',
  notThere: '无数据',

  ranks: (ranks) => `rank ${listed(ranks)}`,
  role: { send: '发送至', receive: '接收自', send_receive: '通信对端' },
  goToPeer: (rank) => `跳转到 rank ${rank} 上的对端`,
  noPeer: '此节点在其他 rank 上没有对端。',

  ranOn: '运行于',
  atFault: (rank) => `差异出在 rank ${rank}`,
  merged: '合并后',
  how: '合并方式',
  kind: {
    replicas: '副本。',
    shards: '分片。',
    sum: '部分和。',
    diverged: '副本不一致。',
    unknown: '未比对。',
  },
  kindHelp: {
    replicas: '各 rank 持有相同的张量。',
    shards: 'Max 取最大，Min 取最小，Mean 按元素数加权，Norm 取平方和的平方根。',
    sum: '统计量取自对其求和的集合通信。',
    diverged: '它们本应相等，此处以其中之一为代表。',
    unknown: '各 rank 持有不同的完整尺寸张量，其统计量无法相加。',
  },

  command: {
    job: '全局热力图',
    trend: '节点的趋势',
    peer: '跳转到其他 rank 上的对端',
    acrossRanks: '下一个或上一个 rank',
    acrossSteps: '下一个或上一个 step',
    openCell: '在树中打开',
  },
};
