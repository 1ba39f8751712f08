import type { Hardware } from './image-alias.ts';

/** The hardware that one of AWS's images has drivers for. Only its name tells. */
export function variantsOf(name = ''): Hardware['variant'][] {
  if (name.includes('-nvidia-')) return ['nvidia'];
  if (name.includes('-neuron-')) return ['neuron'];
  if (name.startsWith('amazon-eks-gpu-')) return ['nvidia', 'neuron'];
  if (name.startsWith('bottlerocket-')) return ['standard', 'neuron'];
  return name.startsWith('Windows_') ? ['standard', 'nvidia', 'neuron'] : ['standard'];
}
