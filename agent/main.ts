import { startAgent } from './agent.ts';
import { awsUplink } from './aws-uplink.ts';
import { inClusterConnection } from './kube/connection.ts';
import { httpKubeApi } from './kube/http-api.ts';
import { type LogLine, messageOf } from './log.ts';
import { statusServer } from './server.ts';
import { readSettings } from './settings.ts';
import { uninstall } from './uninstall.ts';

function log(line: LogLine): void {
  console.log(JSON.stringify({ time: new Date().toISOString(), ...line }));
}

function main(): void {
  const settings = readSettings(process.env);
  const kube = httpKubeApi(inClusterConnection(process.env));
  const agent = startAgent({ ...settings.agent, kube, uplink: awsUplink(settings.uplink), log });
  const server = statusServer(agent);
  server.listen(settings.listen, () => log({ level: 'info', message: 'listening', address: server.address() }));
  for (const signal of ['SIGTERM', 'SIGINT']) process.once(signal, () => void agent.stop().then(() => process.exit(0)));
}

const [command, namespace = ''] = process.argv.slice(2);
try {
  if (command === 'uninstall') void uninstall(httpKubeApi(inClusterConnection(process.env)), namespace);
  else main();
} catch (error) {
  log({ level: 'error', message: 'cannot start', error: messageOf(error) });
  process.exitCode = 2;
}
