import { type Bootstrap, dnsAddress, quantities } from './bootstrap.ts';
import { kubeletFlags, pairs, plain } from './kubelet-flags.ts';
import { archiveAfter, NODE_CONFIG, SHELL_SCRIPT } from './mime.ts';

export function al2023UserData({ cluster, labels, taints, kubelet, instanceStoreRaid, own }: Bootstrap): string {
  const nodeConfig = {
    apiVersion: 'node.eks.aws/v1alpha1',
    kind: 'NodeConfig',
    spec: {
      cluster: {
        name: cluster.name,
        apiServerEndpoint: cluster.endpoint,
        certificateAuthority: cluster.certificateAuthority,
        cidr: cluster.serviceCidr,
      },
      instance: instanceStoreRaid ? { localStorage: { strategy: 'RAID0' } } : undefined,
      kubelet: {
        config: {
          ...kubelet,
          kubeReserved: quantities(kubelet.kubeReserved),
          systemReserved: quantities(kubelet.systemReserved),
          registerWithTaints: taints,
        },
        flags: [`--node-labels=${pairs(labels)}`],
      },
    },
  };
  // JSON is YAML in which no value, such as `no` or `1e3`, can be taken for another type.
  return archiveAfter(own, NODE_CONFIG, JSON.stringify(nodeConfig));
}

export function al2UserData(bootstrap: Bootstrap): string {
  const { cluster, instanceStoreRaid, own } = bootstrap;
  const command = [
    `/etc/eks/bootstrap.sh '${cluster.name}'`,
    `--apiserver-endpoint '${cluster.endpoint}'`,
    `--b64-cluster-ca '${cluster.certificateAuthority}'`,
    `--dns-cluster-ip '${plain(dnsAddress(bootstrap))}'`,
    ...(cluster.ipv6 ? [`--ip-family ipv6 --service-ipv6-cidr '${cluster.serviceCidr}'`] : []),
    ...(instanceStoreRaid ? ['--local-disks raid0'] : []),
    '--use-max-pods false',
    `--kubelet-extra-args '${kubeletFlags(bootstrap)}'`,
  ];
  return archiveAfter(own, SHELL_SCRIPT, `#!/bin/bash -e\n${command.join(' ')}\n`);
}
