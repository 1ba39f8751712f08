import fc from 'fast-check';
import { expect, test } from 'vitest';
import { applyChanges, emptyView } from '../../../shared/model/cluster-view.ts';
import { podChanges } from '../../support/fact-arbitraries.ts';

test('the indexes agree with the pods after any changes', () => {
  const property = fc.property(fc.array(podChanges), (batches) => {
    const view = batches.reduce(applyChanges, emptyView);
    const bound = view.pod.filter(({ nodeName }) => nodeName !== undefined);
    const live = view.pod.filter(({ owner, deleting }) => owner !== undefined && !deleting);

    expect(view.unbound.toJS()).toEqual(view.pod.deleteAll(bound.keys()).toJS());
    expect(view.podsByNode.toJS()).toEqual(bound.groupBy(({ nodeName }) => nodeName).toJS());
    expect(view.livePodsByOwner.toJS()).toEqual(live.countBy(({ owner }) => owner).toJS());
  });
  fc.assert(property, { seed: 1 });
});
