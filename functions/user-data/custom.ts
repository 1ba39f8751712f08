import { ClassProblem } from '../node-class/problem.ts';
import type { Bootstrap } from './bootstrap.ts';
import { pairs, taintList } from './kubelet-flags.ts';

const LABELS = '{{JOINERY_NODE_LABELS}}';
const TAINTS = '{{JOINERY_NODE_TAINTS}}';

/** The format is the user's. A node without the launch label and the gate's taint would be paid for and never opened. */
export function customUserData({ own, labels, taints }: Bootstrap): string {
  if (!own.includes(LABELS) || !own.includes(TAINTS)) {
    throw new ClassProblem(
      'InvalidUserData',
      `with amiFamily Custom, spec.userData must give the kubelet --node-labels=${LABELS} and ` +
        `--register-with-taints=${TAINTS}; for an image built on one of AWS's, name that family instead`,
    );
  }
  return own.replaceAll(LABELS, pairs(labels)).replaceAll(TAINTS, taintList(taints));
}
