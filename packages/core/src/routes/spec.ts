import { z } from "zod";
import { LIMITS } from "../limits.ts";
import type { Page } from "../pages.ts";

export const page = <T>(item: z.ZodType<T>): z.ZodType<Page<T>> =>
  z.object({ items: z.array(item), next: z.string().nullable() });
export const flag = z.enum(["true", "false"]).optional();
export const paging = {
  limit: z.coerce.number().int().min(1).max(LIMITS.pageItems).default(LIMITS.pageItems),
  after: z
    .string()
    .regex(/^\d{1,15}$/, "must be the `next` of the previous page")
    .optional(),
};

export interface RouteSpec {
  method: "get" | "post" | "put" | "patch" | "delete";
  path: string;
  summary: string;
  query?: z.ZodObject;
  /** A schema for JSON, or a media type for raw bytes. */
  body?: z.ZodType | string;
  reply: z.ZodType | string;
}
