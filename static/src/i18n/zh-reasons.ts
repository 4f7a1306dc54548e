// Reasons in Chinese, phrased from a finding and its facts.
import type { Facts, Finding } from '../data/types';
import { formatError } from '../model/format';
import type { Grounds } from './en';

function values({ field, target, golden }: Facts): string {
  if (target === undefined) return '';
  const name = field ? `${field}：` : '';
  return golden === undefined ? `（${name}${target}）` : `（${name}调试侧 ${target}，标杆侧 ${golden}）`;
}

function errors({ input_error, output_error, noise }: Facts): string {
  const parts = [
    input_error !== undefined && `输入误差 ${formatError(input_error)}`,
    output_error !== undefined && `输出误差 ${formatError(output_error)}`,
    noise !== undefined && `噪声水平 ${formatError(noise)}`,
  ].filter(Boolean);
  return parts.length ? `：${parts.join('，')}` : '';
}

const slot = ({ slot }: Facts) => (slot ? ` ${slot} ` : '');

const findings: Record<Finding, (facts: Facts) => string> = {
  'error-jumps': (facts) =>
    `误差在此突增${errors(facts)}${values({ ...facts, field: facts.field && `${facts.slot} 的 ${facts.field}` })}`,
  'non-finite': (facts) => `${slot(facts)}首次出现 NaN 或 Inf${values(facts)}`,
  'input-differs': (facts) => `输入${slot(facts)}从一开始就不一致${values(facts)}`,
  'weight-differs': (facts) => `权重${slot(facts)}不一致${values(facts)}`,
  'scalar-differs': (facts) => `标量${slot(facts)}不一致${values(facts)}`,
  'shape-differs': (facts) => `${slot(facts)}形状不一致${values(facts)}`,
  'dtype-differs': (facts) => `${slot(facts)}数据类型不一致${values(facts)}`,
  'choice-flips': (facts) => `输入在噪声范围内一致，但离散选择${slot(facts)}发生翻转${values(facts)}`,
  gap: (facts) =>
    `误差产生于${facts.other ? ` ${facts.other} 与本节点之间` : '本节点之前'}未被记录的计算${errors(facts)}`,
  'surplus-slot': (facts) => `参数${slot(facts)}只存在于一侧`,
  'checksum-differs': (facts) => `${slot(facts)}校验值不一致${values(facts)}`,
  'requires-grad': (facts) => `${slot(facts)}requires_grad 不一致${values({ ...facts, field: undefined })}`,
  inherited: (facts) =>
    `${facts.noise === undefined ? 'NaN 或 Inf ' : '误差'}继承自${facts.other ? ` ${facts.other}` : '上游'}${errors(facts)}`,
  ignored: () => '已忽略：由策略文件指定，或属于未初始化的缓冲区',
  'no-data': () => '没有可供判断的数据',
  overflow: (facts) =>
    `设备在此记录到溢出${{ target: '', golden: '，仅见于标杆侧', both: '，两侧均有' }[facts.recorded_in ?? 'target']}（${facts.record}）`,
  'format-differs': (facts) => `${slot(facts)}数据排布格式不一致，仅比对统计量${values(facts)}`,
  drift: (facts) => `误差没有单点突增，但已逐步累积到超出舍入误差的范围${values(facts)}`,
  'transfer-differs': (facts) =>
    `收到的${slot(facts)}与 ${facts.other ?? '对端'} 发出的不一致${values(facts)}`,
  'sum-differs': (facts) => `各卡的部分和与标杆侧一致，但本次通信的归约结果不一致${values(facts)}`,
  'replicas-disagree': (facts) =>
    `权重${slot(facts)}与数据并行副本 ${facts.other ?? ''} 不一致${values(facts)}`,
};

export function chineseReason({ finding, facts, state }: Grounds): string {
  if (finding) return findings[finding](facts).trim();
  if (state === 'unmatched') return '另一侧没有对应的节点';
  if (state === 'not compared') return findings['no-data'](facts);
  return state === 'pass' ? `未发现异常${errors(facts)}` : '结论取自其内部的节点';
}
