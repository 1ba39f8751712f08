import { REGION } from './account.ts';
import { AwsError, lookUp } from './errors.ts';
import type { Call } from './faults.ts';
import type { Caller } from './iam.ts';
import { decode, type HttpRequest, type HttpResponse } from './protocols.ts';
import type { Operations } from './service.ts';
import type { World } from './world.ts';

/** Stands between a client and the services, to inject faults. `proceed` carries the call out. */
export type Interceptor = (call: Call, proceed: () => Promise<HttpResponse>) => Promise<HttpResponse>;

/**
 * Every setting that a client would otherwise look up in the environment or in ~/.aws. No connection is ever made to
 * the endpoint. Requests go unsigned, because the handler knows who calls.
 */
const FIXED_SETTINGS = {
  region: REGION,
  endpoint: 'http://127.0.0.1',
  credentials: { accessKeyId: 'embedded', secretAccessKey: 'embedded' },
  signer: { sign: async (request: HttpRequest): Promise<HttpRequest> => request },
  authSchemePreference: ['sigv4'],
  sigv4aSigningRegionSet: [REGION],
  defaultsMode: 'standard',
  retryMode: 'standard',
  maxAttempts: 3,
  useFipsEndpoint: false,
  useDualstackEndpoint: false,
  disableClockSkewCorrection: true,
  userAgentAppId: 'embedded',
  defaultUserAgentProvider: async (): Promise<never[]> => [],
  accountIdEndpointMode: 'disabled',
  endpointDiscoveryEnabled: false,
  useQueueUrlAsEndpoint: false,
  forcePathStyle: true,
  useArnRegion: false,
  disableS3ExpressSessionAuth: true,
  requestChecksumCalculation: 'WHEN_REQUIRED',
  responseChecksumValidation: 'WHEN_REQUIRED',
};

function throwIfAborted(signal: AbortSignal | undefined): void {
  if (signal?.aborted) throw Object.assign(new Error('Request aborted'), { name: 'AbortError' });
}

/** Connects SDK clients to the services. */
export class Gateway {
  readonly services: Record<string, Operations> = {};
  readonly #world: World;

  constructor(world: World) {
    this.#world = world;
  }

  /** The configuration for any SDK client that calls as `caller`. Without an interceptor, it is not observed either. */
  clientConfig(caller: Caller, intercept?: Interceptor): object {
    const handle = async (request: HttpRequest, options?: { abortSignal?: AbortSignal }): Promise<object> => {
      try {
        return { response: await this.#handle(request, caller, intercept, options?.abortSignal) };
      } catch (error) {
        this.#world.remember(error);
        throw error;
      }
    };
    return { ...FIXED_SETTINGS, credentials: { ...FIXED_SETTINGS.credentials }, requestHandler: { handle } };
  }

  #handle(request: HttpRequest, caller: Caller, intercept?: Interceptor, signal?: AbortSignal): Promise<HttpResponse> {
    throwIfAborted(signal);
    const body = request.body instanceof Uint8Array ? Buffer.concat([request.body]) : Buffer.from(request.body ?? '');
    const { service, operation, input, succeed, fail } = decode(request, body);
    const act = lookUp(`the ${service} operation`, lookUp('the service', this.services, service), operation);
    const answer = async (): Promise<HttpResponse> => {
      try {
        const output = await act(input as never, caller, signal);
        throwIfAborted(signal);
        return succeed(output);
      } catch (error) {
        if (error instanceof AwsError) return fail(error);
        throw error;
      }
    };
    if (!intercept) return answer();
    const call: Call = { caller: caller.name, service, operation, body: body.toString() };
    return intercept(call, () => {
      this.#world.observe(call);
      return answer();
    });
  }
}
