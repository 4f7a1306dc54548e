// The engine's problems, notices and commoner errors in Chinese.
//
// Results store them as English sentences, so each is known by its format in the C source. In a translation, {N}
// is the Nth argument as it stands, {N*} one that is itself in this table, and {N?} one that may be. A format
// that ends in "; " takes the rest of the sentence as one more argument.
export const TRANSLATIONS: Record<string, string> = {
  target: '调试侧',
  golden: '标杆侧',

  // Steps and ranks
  'step %.0f rank %.0f: only %.1f%% of the records were compared, and the least is %g%%; check that both dumps are of one model and scope':
    'step {1} rank {2}：只比对了 {3}% 的记录，低于下限 {4}%；请确认两侧数据来自同一模型和同一采集范围',
  "step %u rank %u is only in the %s run (%s); dump the same steps and ranks, name the folders to compare, or give each run's layout":
    'step {1} rank {2} 只存在于{3*}（{4}）；请采集相同的 step 和 rank，或指定要比对的目录，或给出两侧的并行布局',
  'step %u rank %u is missing: shard %u/%u did not finish it, or its dumps have changed since; run that shard again':
    '缺少 step {1} rank {2}：分片 {3}/{4} 未完成，或其数据此后有变动；请重新运行该分片',
  'step %.0f rank %.0f: the %s run ends where the other goes on with %s; did it stop early? If that is meant, give a --min-coverage under 50%%':
    'step {1} rank {2}：{3*}在另一侧继续执行 {4} 之前就已结束；是否提前退出？若属预期，请将 --min-coverage 设为 50% 以下',
  'the target and the golden run are the same dump, %s': '调试侧和标杆侧是同一份数据：{1}',
  'step %u is empty%s, and was skipped': 'step {1} {2*}为空，已跳过',
  ' on both sides': '两侧均',
  'step %u of %s holds no dump; did that step run?': '{2} 的 step {1} 没有数据；该 step 是否运行过？',
  'step %u of %s has no rank %u, which its layout needs (%u of %u ranks are there); dump them all, or check the layout':
    '{2} 的 step {1} 缺少并行布局所需的 rank {3}（{5} 个 rank 中有 {4} 个）；请全部采集，或检查布局',
  'step %u of %s has no rank %u, though step %u has (%u of %u ranks are missing); did that worker die? --steps and --ranks can leave it out':
    '{2} 的 step {1} 缺少 rank {3}，而 step {4} 有（{6} 个 rank 中缺 {5} 个）；该进程是否已退出？可用 --steps 和 --ranks 将其排除',
  '%s %u was asked for, but is not in the dumps': '指定了 {1} {2}，但数据中没有',
  '%s is missing; did that worker start?': '缺少 {1}；该进程是否启动过？',
  '%s has no step %u rank %u, so the noise there was not measured':
    '{1} 没有 step {2} rank {3}，因此未测量该处的噪声',
  'on rank %u, %s sums over ranks that the layout does not put together; check tp and order':
    '在 rank {1} 上，{2} 求和的各 rank 在布局中不属于同一组；请检查 tp 和 order',
  'the largest module that only the %s run has is %s': '仅{1*}才有的最大模块是 {2}',

  // Dump files
  '%s is missing, so %s': '缺少 {1}，因此{2*}',
  '%s, so %s; dump again, or wait for the job to finish': '{1*}，因此{2*}；请重新采集，或等待任务结束',
  '%s:%llu: %s': '{1}:{2}：{3*}',
  'the file is cut short': '文件不完整',
  'every node is shown at the top level': '所有节点都显示在顶层',
  'the nodes after that are at the top level': '其后的节点显示在顶层',
  'only the complete records before that were read': '只读取了此前完整的记录',
  'nodes have no stacks or source lines': '节点没有调用栈和源码行',
  'the stacks after that are missing': '其后的调用栈缺失',
  '%s/construct.json has %u %s, such as %s; they are shown at the top level':
    '{1}/construct.json 中有 {2} 个{3*}，例如 {4}；它们显示在顶层',
  'parents without an entry of their own': '自身没有条目的父节点',
  'nodes that lie inside themselves': '嵌套在自身之内的节点',
  '%s has its keys sorted, so the order of execution is lost and suspects may be misranked; use the file as msprobe wrote it':
    '{1} 的键被排过序，执行顺序已丢失，可疑节点的排序可能有误；请使用 msprobe 写出的原始文件',
  '%s has null statistics, first at %s, which is how jq and other tools save NaN; use the file as msprobe wrote it':
    '{1} 中有为 null 的统计量，首次出现于 {2}；jq 等工具会把 NaN 存成 null，请使用 msprobe 写出的原始文件',
  '%s: is_nan is set on %u of the records, first on %s; dump with the task statistics to see the values':
    '{1}：{2} 条记录带有 is_nan 标记，第一条是 {3}；用 statistics 任务采集可查看数值',
  "%s/dump.json has no records; check that the step ran, and the dump's scope":
    '{1}/dump.json 没有记录；请确认该 step 运行过，并检查采集范围',
  'no tensor of %s has statistics, so no NaN or Inf could be seen; did the step finish?':
    '{1} 中的张量都没有统计量，无法发现 NaN 或 Inf；该 step 是否已运行完？',

  // Tensor files
  '%s: %u tensor%s not compared; ': '{1}：{2} 个张量未比对；{4*}',
  "the %s run's %s %s": '{1*}的 {2} {3*}',
  'is missing': '缺失',
  'is reached through a link or lies outside dump_tensor_data; put the file itself there':
    '是链接或位于 dump_tensor_data 之外；请把文件本身放入该目录',
  'cannot be read; check its permissions and its disk': '无法读取；请检查权限和磁盘',
  'is over a limit: 32 axes, 2^34 elements in an expanded view, or 4,096 tensors in a raw dump':
    '超出上限：32 个维度、展开视图中 2^34 个元素，或原始数据文件中 4,096 个张量',
  'is cut short': '不完整',
  'is damaged, or holds no tensor': '已损坏，或不含张量',
  'is of a kind that is not read: compressed, big-endian, of objects, or from PyTorch before 1.6':
    '属于不支持的类型：压缩、大端、对象数组，或来自 1.6 之前的 PyTorch',

  // Kernel dumps
  '%s is cut short, so only the complete rows were read; dump again, or wait for the job to finish':
    '{1} 不完整，只读取了完整的行；请重新采集，或等待任务结束',
  '%s (%u, the first: %s); %s': '{1*}（共 {2} 个，第一个：{3}）；{4*}',
  'tensors in tiled or unknown formats are not compared': '分形或未知格式的张量未比对',
  'tensors that are bare device bytes are not compared': '仅含设备原始字节的张量未比对',
  'overflow records are not decoded, so their kernels are unknown': '溢出记录未解析，无法确定对应的 kernel',
  'files have shortened names that no mapping.csv explains': '文件名被缩短，且没有对应的 mapping.csv',
  'tensor files cannot be read': '张量文件无法读取',
  'convert them with `msaccucmp.py convert -d %s -out %s': '转换命令：`msaccucmp.py convert -d {1} -out {2}',
  'dump again with "file_format": "npy"': '请设置 "file_format": "npy" 后重新采集',
  'copy mapping.csv along with them': '请把 mapping.csv 一并复制',
  'copy them again, or dump again': '请重新复制，或重新采集',
  'step %u rank %u was dumped more than once; the newest, %s, is used and not %s':
    'step {1} rank {2} 被采集了多次；使用最新的 {3}，而非 {4}',
  "%s holds no kernel; check the dump's list": '{1} 中没有 kernel；请检查采集配置的 list',
  '%s has only %u of the %u kernels in %s; is it the graph of that run?':
    '{4} 的 {3} 个 kernel 中，{1} 只含 {2} 个；它是否是该次运行的图？',
  '%s gives the task of %u of the %u kernels in %s': '{4} 的 {3} 个 kernel 中，{1} 给出了 {2} 个的任务信息',
  '%s reports an overflow in task %u of stream %u, but that folder has no such kernel; copy the whole folder':
    '{1} 报告流 {3} 的任务 {2} 发生溢出，但该目录中没有这个 kernel；请复制整个目录',

  // Imports, mappings, policies and filters
  'step %u rank %u: its manual matches were made on other dumps or options; to apply them here, rename %s.edits.json to %s.edits.json':
    'step {1} rank {2}：其手动匹配是在其他数据或选项下做的；若要在此应用，请把 {3}.edits.json 重命名为 {4}.edits.json',
  '%s is applied: %u of its %u entries fit this graph': '已应用 {1}：其 {3} 个条目中有 {2} 个适用于本图',
  "step %u rank %u: %s leaves %u of the target's records unmatched; --rematch pairs the nodes anew":
    'step {1} rank {2}：{3} 中调试侧有 {4} 条记录未匹配；--rematch 可重新匹配节点',
  '%s has no %s data for step %u rank %u; check that the step ran':
    '{1} 中没有 step {3} rank {4} 的{2*}数据；请确认该 step 运行过',
  '%s: %s (%u): %s%s': '{1?}：{2*}（{3} 个）：{4}{5}',
  'rules that never applied': '从未生效的规则',
  'rules that never fired, or never led to a golden node': '从未触发或从未指向标杆侧节点的规则',
  'pairs that name a missing node, or one paired earlier': '节点不存在或此前已配对的配对项',
  'the filter': '筛选条件',
  'terms that match nothing': '没有匹配任何节点的项',
  'the filter leaves out %u node%s where an error begins; run without it to see them':
    '筛选条件排除了 {1} 个误差起始节点；去掉筛选后重新运行即可看到',
  'no node that could be judged passes the filter; types and names must match exactly, and task classes need --profile':
    '没有可判断的节点通过筛选；类型和名称须精确匹配，任务类别需要 --profile',

  // Errors that the page's own controls can lead to
  "the %s run has no node named '%s' in this step and rank":
    '在当前 step 和 rank 中，{1*}没有名为“{2}”的节点',
  "there is no comparison '%s'": '比对“{1}”不存在',
  "'%s' is not a regular expression: %s at character %zu": '“{1}”不是有效的正则表达式：{2}（第 {3} 个字符）',
  'the pattern takes too many steps; simplify its nested repeats': '正则表达式的回溯过多；请简化嵌套的重复',
  'the search takes more than %g s; simplify it, or search one step and rank':
    '搜索耗时超过 {1} 秒；请简化条件，或只搜索一个 step 和 rank',
  'the filter takes more than %g s; simplify its patterns': '筛选耗时超过 {1} 秒；请简化正则表达式',
  '%s lacks its closing parenthesis': '{1} 缺少右括号',
  'there is no manual match to undo': '没有可撤销的手动匹配',
  'the roots always match each other; pick a node below': '根节点总是互相匹配；请选择其下的节点',
  'the file pairs no target node of this step and rank with a golden node; it should read {"TARGET NAME": "GOLDEN NAME", ...}':
    '该文件没有为当前 step 和 rank 的任何调试侧节点配对；格式应为 {"调试侧名称": "标杆侧名称", ...}',
  '%s now holds another result; open it again': '{1} 中已是另一份结果；请重新打开',
  'that is over the limit of %d names; choose fewer nodes': '超过了 {1} 个名称的上限；请少选一些节点',
  'this route needs a token with the role %s, not %s': '此操作需要 {1} 角色的令牌，当前为 {2}',
  "%s holds no dump; name msprobe's dump_path, a step<N> or rank<M> folder in it, or a dump.json":
    '{1} 中没有数据；请指定 msprobe 的 dump_path、其中的 step<N> 或 rank<M> 目录，或 dump.json',
  '%s is not a dump; name a run, step or worker folder, or a file called dump.json':
    '{1} 不是采集数据；请指定运行、step 或进程目录，或名为 dump.json 的文件',
  'the upload is not a whole tar, tar.gz, tar.zst or zip: %s':
    '上传的文件不是完整的 tar、tar.gz、tar.zst 或 zip：{1}',
  'the upload is empty; check the folder that was packed': '上传的文件为空；请检查打包的目录',
  'the queue is full, with %u waiting; try again': '队列已满，有 {1} 个任务在等待；请稍后重试',
  'the server is busy with searches; try again': '服务器正忙于搜索；请稍后重试',
  'the server has its %u connections; try again': '服务器已达到 {1} 个连接的上限；请稍后重试',
  'the server is stopping; try again when it is back': '服务器正在停止；请在恢复后重试',
  '%d uploads and exports are under way; try again': '已有 {1} 个上传和导出在进行；请稍后重试',
};

const CONVERSION = /(%(?:%|[.\d]*(?:ll|z)?[sdufg]))/;

function patternOf(format: string): RegExp {
  const parts = format.split(CONVERSION).map((part, at) => {
    if (at % 2 === 0) return part.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
    return part === '%%' ? '%' : part === '%s' ? '(.*?)' : '([-+.e\\d]+)';
  });
  return new RegExp(`^${parts.join('')}${format.endsWith('; ') ? '(.*)' : ''}$`, 's');
}

let patterns: [RegExp, string][] | undefined;

/** Undefined unless the sentence and each of its phrases is in the table. */
export function chineseMessage(english: string): string | undefined {
  if (!english) return '';
  // The longest format says the most, so it is tried first.
  patterns ??= Object.entries(TRANSLATIONS)
    .sort(([a], [b]) => b.length - a.length)
    .map(([format, chinese]) => [patternOf(format), chinese]);
  for (const [pattern, chinese] of patterns) {
    const found = pattern.exec(english);
    if (!found) continue;
    let whole = true;
    const text = chinese.replace(/\{(\d)([*?]?)\}/g, (_, place: string, mark: string) => {
      const argument = found[Number(place)] ?? '';
      const phrase = mark ? chineseMessage(argument) : undefined;
      if (mark === '*' && phrase === undefined) whole = false;
      return phrase ?? argument;
    });
    if (whole) return text;
  }
  return undefined;
}
