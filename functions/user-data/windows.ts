import { type Bootstrap, dnsAddress } from './bootstrap.ts';
import { kubeletFlags, plain } from './kubelet-flags.ts';

export function windowsUserData(bootstrap: Bootstrap): string {
  const { cluster, own } = bootstrap;
  const command = [
    '& "$env:ProgramFiles\\Amazon\\EKS\\Start-EKSBootstrap.ps1"',
    `-EKSClusterName '${cluster.name}'`,
    `-APIServerEndpoint '${cluster.endpoint}'`,
    `-Base64ClusterCA '${cluster.certificateAuthority}'`,
    `-DNSClusterIP '${plain(dnsAddress(bootstrap))}'`,
    `-KubeletExtraArgs '${kubeletFlags(bootstrap)}'`,
  ];
  // Only one block is run, so a script that brings its own tags would end it before the node joins.
  const script = own.replace(/^\s*<powershell>(.*)<\/powershell>\s*$/is, '$1');
  return `<powershell>\n${script}\n${command.join(' ')}\n</powershell>\n`;
}
