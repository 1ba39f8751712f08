import * as z from 'zod';
import { NodeClass } from '../../shared/model/node-classes.ts';

/** The `detail` of the event with which `schedule` asks about a class. */
export const ResolveRequest = z.object({ name: z.string(), specHash: z.string(), nodeClass: NodeClass });
export type ResolveRequest = z.infer<typeof ResolveRequest>;
