// Writes small dumps in which each call consumes the output of the one before.
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

function tensor(seed, scale) {
  const size = (1 + seed / 997) * scale;
  const statistic = (value) => (Number.isNaN(value) ? 'bare NaN' : value);
  return {
    type: 'torch.Tensor',
    dtype: 'torch.float32',
    shape: [4, 8],
    Max: statistic(2.25 * size),
    Min: statistic(-1.75 * size),
    Mean: statistic(0.125 * size),
    Norm: statistic(5.5 * size),
    requires_grad: true,
  };
}

/**
 * Each call is `{ name, calls }` for a module, or `{ name, gain, frame, extra }` for an API. `gain` scales its
 * output and all later ones, `frame` is its stack and `extra` a further argument.
 */
export function writeRun(folder, calls, { step = 0, rank = 0 } = {}) {
  const data = {};
  const construct = {};
  const stack = {};
  let made = 0;
  let scale = 1;

  function record({ name, calls: inner, gain = 1, frame, extra }, parent) {
    const input_args = [tensor(made, scale), ...(extra ? [extra] : [])];
    construct[name] = parent;
    if (inner) {
      for (const call of inner) record(call, name);
    } else {
      made++;
      scale *= gain;
    }
    data[name] = { input_args, input_kwargs: {}, output: [tensor(made, scale)] };
    if (frame) stack[name] = [frame];
  }
  for (const call of calls) record(call, null);

  const worker = join(folder, `step${step}`, `rank${rank}`);
  const dump = JSON.stringify({ task: 'statistics', level: 'mix', dump_data_dir: null, data });
  mkdirSync(worker, { recursive: true });
  writeFileSync(join(worker, 'dump.json'), dump.replaceAll('"bare NaN"', 'NaN'));
  writeFileSync(join(worker, 'construct.json'), JSON.stringify(construct));
  writeFileSync(join(worker, 'stack.json'), JSON.stringify(stack));
  return folder;
}

/** One call whose float32 output holds `valueAt(place)` in row-major order, in a .npy file. */
export function writeTensorRun(folder, shape, valueAt) {
  const name = 'Torch.matmul.0.forward';
  const values = Float32Array.from({ length: shape.reduce((a, b) => a * b) }, (_, place) => valueAt(place));
  const header = `{'descr': '<f4', 'fortran_order': False, 'shape': (${shape},), }`.padEnd(117) + '\n';
  const output = [{ ...tensor(0, 2), shape, data_name: `${name}.output.0.npy` }];
  mkdirSync(join(folder, 'dump_tensor_data'), { recursive: true });
  writeFileSync(
    join(folder, 'dump_tensor_data', output[0].data_name),
    Buffer.concat([Buffer.from(`\x93NUMPY\x01\x00\x76\x00${header}`, 'latin1'), Buffer.from(values.buffer)]),
  );
  const data = { [name]: { input_args: [], input_kwargs: {}, output } };
  writeFileSync(join(folder, 'dump.json'), JSON.stringify({ task: 'tensor', level: 'L1', data }));
  writeFileSync(join(folder, 'construct.json'), JSON.stringify({ [name]: null }));
  writeFileSync(join(folder, 'stack.json'), '{}');
  return folder;
}

/** One module of `count` calls. `changes` replaces fields of the calls at the given positions. */
export function chain(count, changes = {}) {
  const calls = Array.from({ length: count }, (_, at) => ({
    name: `Torch.add.${at}.forward`,
    ...changes[at],
  }));
  return [{ name: 'Module.net.Net.forward.0', calls }];
}
