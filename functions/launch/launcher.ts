import { CreateFleetCommand, type EC2Client } from '@aws-sdk/client-ec2';
import type { Catalog } from '../../shared/model/catalog.ts';
import type { NodeClass } from '../../shared/model/node-classes.ts';
import type { FleetResult, LaunchRequest } from '../../shared/protocol/launch.ts';
import { Cache } from '../cache.ts';
import { hardwareOf } from '../node-class/image-alias.ts';
import type { ResolvedClass } from '../node-class/lookups.ts';
import { ClassProblem, refusalOf } from '../node-class/problem.ts';
import { type Bootable, fleetRequest } from './fleet-request.ts';
import { instancesOfLaunch, resultOf } from './fleet-result.ts';
import { ensureTemplate, templateFor } from './template.ts';

const TEMPLATE_LIFETIME_MS = 10 * 60_000;
const TEMPLATE_NOT_FOUND = /^InvalidLaunchTemplate\w*\.NotFound/;
const TOKEN_USED = 'IdempotentParameterMismatch';
/** EC2's reads lag its writes, so instances that may exist are looked for several times. */
const LOOK_AGAIN_AFTER_MS = [2_000, 5_000, 10_000, 20_000];

interface LauncherPorts {
  readonly cluster: string;
  readonly ec2: EC2Client;
  readonly catalog: () => Promise<Catalog | undefined>;
  readonly resolve: (nodeClass: NodeClass) => Promise<ResolvedClass>;
}

async function bootableTypes(
  request: LaunchRequest,
  catalog: Catalog,
  resolved: ResolvedClass,
): Promise<{ choices: Bootable[]; errors: FleetResult['errors'] }> {
  const choices: Bootable[] = [];
  const errors: FleetResult['errors'] = [];
  for (const instanceType of request.instanceTypes) {
    const type = catalog.types.find(({ name }) => name === instanceType);
    const imageId = type && (await resolved.imageFor(hardwareOf(type), request.imageIds));
    if (type && imageId) {
      choices.push({ type, imageId });
    } else {
      const problem = type
        ? new ClassProblem('NoImage', `spec.amiSelectorTerms finds no image for ${instanceType}`)
        : new ClassProblem('UnknownType', `${instanceType} is not in the catalog`);
      errors.push({ ...refusalOf(problem), instanceType });
    }
  }
  return { choices, errors };
}

/** A refusal says that this attempt started nothing. An earlier one, whose answer was lost, may have. */
async function afterRefusal(
  { ec2, cluster }: LauncherPorts,
  request: LaunchRequest,
  refusal: FleetResult['errors'][number],
): Promise<FleetResult> {
  let instances = await instancesOfLaunch(ec2, cluster, request.id);
  for (const delayMs of refusal.code === TOKEN_USED ? LOOK_AGAIN_AFTER_MS : []) {
    if (instances.length >= request.count) break;
    await new Promise((resolve) => setTimeout(resolve, delayMs));
    instances = await instancesOfLaunch(ec2, cluster, request.id);
  }
  return { instances, errors: instances.length >= request.count ? [] : [refusal] };
}

/** Returns only a known outcome. It throws on any other, and is then safe to call again with the same request. */
export function launcher(ports: LauncherPorts): (request: LaunchRequest) => Promise<FleetResult> {
  const { ec2 } = ports;
  const templates = new Cache<void>(TEMPLATE_LIFETIME_MS);

  async function attempt(request: LaunchRequest, catalog: Catalog): Promise<FleetResult> {
    const resolved = await ports.resolve(request.nodeClass);
    const { choices, errors } = await bootableTypes(request, catalog, resolved);
    if (choices.length === 0) return { instances: await instancesOfLaunch(ec2, ports.cluster, request.id), errors };
    const template = templateFor(request, resolved);
    const fleet = fleetRequest(request, resolved, template.name, choices);
    await templates.get(template.name, () => ensureTemplate(ec2, template));
    const answer = await ec2.send(new CreateFleetCommand(fleet)).catch((error: Error) => {
      if (!TEMPLATE_NOT_FOUND.test(error.name)) throw error;
      templates.forget(template.name);
      throw new Error(`The launch template ${template.name} was deleted, or is too new for EC2 to see.`);
    });
    const result = resultOf(answer, choices);
    if (result.errors.some(({ code }) => TEMPLATE_NOT_FOUND.test(code))) templates.forget(template.name);
    return { instances: result.instances, errors: [...result.errors, ...errors] };
  }

  return async (request) => {
    const catalog = await ports.catalog();
    if (!catalog) throw new Error('The catalog has not been written yet.');
    return attempt(request, catalog).catch((error) => afterRefusal(ports, request, refusalOf(error)));
  };
}
