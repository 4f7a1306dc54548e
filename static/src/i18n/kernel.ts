// The words for kernels, the op filter and the second dump, in both languages.
import type { RedumpChoice, RedumpNote, RedumpTask, TaskClass } from '../data/types';
import { formatBytes, formatCount } from '../model/format';

export const kernelEn = {
  taskClass: {
    'ai-core': 'AI Core',
    'ai-cpu': 'AI CPU',
    communication: 'Communication',
    other: 'Other',
    unknown: 'Unknown',
  } satisfies Record<TaskClass, string>,
  meanDuration: 'mean of its calls',
  ids: (task: number, stream: number) => `task ${task} · stream ${stream}`,
  replaces: 'Replaces',
  passes: 'Fusion passes',
  addedByCompiler: 'Added by the compiler',
  overflowRecord: 'Overflow record',
  fusedInto: (kernel: string) => `fused into ${kernel}`,
  realEdges: 'Edges from the GE graph',
  realEdgesHelp: 'Kernels that the GE graph has are wired as it says. The others’ edges are inferred.',

  filter: 'Filter by op',
  opType: 'Op types',
  opName: 'Op names',
  opTypeHint: 'Types: MatMul, Cast',
  opNameHint: 'Names, or name-regex(…)',
  termsHelp: 'Exact, joined by commas. An op passes by its type or by its name. Press Enter to apply.',
  filterTaskClass: 'Task class',
  anyTaskClass: 'Any task class',
  passing: (count: number) => `${formatCount(count)} ${count === 1 ? 'passes' : 'pass'}`,
  unusedTerms: (terms: string[]) => `Nothing matches ${terms.join(', ')}`,

  redump: 'Dump again',
  redumpSuspects: 'Dump the suspects again…',
  redumpNode: 'Dump this node again…',
  task: { tensor: 'Tensors', statistics: 'Statistics', overflow: 'Overflow' } satisfies Record<
    RedumpTask,
    string
  >,
  choice: ({ names, level, steps, ranks }: RedumpChoice) =>
    `${formatCount(names.length)} ${names.length === 1 ? 'name' : 'names'} at level ${level} · ` +
    `step ${steps.join(', ')} · rank ${ranks.join(', ')}`,
  estimate: ({ bytes, tensors, other_nodes }: RedumpChoice) =>
    `about ${formatBytes(bytes)} in ${formatCount(tensors)} tensors` +
    (other_nodes ? `; ${formatCount(other_nodes)} other nodes are caught too` : ''),
  note: ({ text }: RedumpNote) => `${text.charAt(0).toUpperCase()}${text.slice(1)}.`,
  download: 'Download',
};

const NOTES: Record<RedumpNote['id'], string> = {
  'make-folder': '运行前请先创建各 ACL 文件中的 dump_path，ACL 不会自动创建。',
  'rebuilt-names':
    'ACL 文件中的名称由扁平化的名称还原而来，名称有误时 ACL 不会采集任何数据；比对时加上 --ge-graph 或 --profile 可得到真实名称。',
  'no-kernel-names': 'API 级数据不含 kernel 名称，因此没有 ACL 文件；请先在 L2 级采集，或选择溢出检测。',
};

export const kernelZh: typeof kernelEn = {
  taskClass: {
    'ai-core': 'AI Core',
    'ai-cpu': 'AI CPU',
    communication: '通信',
    other: '其他',
    unknown: '未知',
  },
  meanDuration: '各次调用的平均值',
  ids: (task, stream) => `任务 ${task} · 流 ${stream}`,
  replaces: '原始算子',
  passes: '融合规则',
  addedByCompiler: '由编译器插入',
  overflowRecord: '溢出记录',
  fusedInto: (kernel) => `已融合进 ${kernel}`,
  realEdges: '连线来自 GE 图',
  realEdgesHelp: 'GE 图中的 kernel 按该图连线，其余连线为推断所得。',

  filter: '按算子筛选',
  opType: '算子类型',
  opName: '算子名称',
  opTypeHint: '类型：MatMul, Cast',
  opNameHint: '名称，或 name-regex(…)',
  termsHelp: '精确匹配，以逗号分隔；类型或名称之一匹配即可。按回车生效。',
  filterTaskClass: '任务类别',
  anyTaskClass: '全部任务类别',
  passing: (count) => `${formatCount(count)} 个符合`,
  unusedTerms: (terms) => `没有节点匹配 ${terms.join('、')}`,

  redump: '重新采集',
  redumpSuspects: '重新采集可疑节点…',
  redumpNode: '重新采集此节点…',
  task: { tensor: '张量', statistics: '统计量', overflow: '溢出检测' },
  choice: ({ names, level, steps, ranks }) =>
    `${formatCount(names.length)} 个名称，级别 ${level} · step ${steps.join(', ')} · rank ${ranks.join(', ')}`,
  estimate: ({ bytes, tensors, other_nodes }) =>
    `约 ${formatBytes(bytes)}，共 ${formatCount(tensors)} 个张量` +
    (other_nodes ? `；另有 ${formatCount(other_nodes)} 个节点会被一并采集` : ''),
  note: ({ id }) => NOTES[id],
  download: '下载',
};
