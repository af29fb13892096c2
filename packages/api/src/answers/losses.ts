import { type Diagnoser, listDrops, lossesOf } from "@context-lab/analysis";
import { type PageQuery, pageOf } from "@context-lab/core";
import type { RouteReply } from "../routes/table.ts";

export async function lossesPage(
  diagnoser: Diagnoser,
  id: string,
  query: PageQuery,
): Promise<RouteReply<"listLosses">> {
  const drops = await listDrops(diagnoser, id);
  const losses = lossesOf(drops);
  const unknown = drops.flatMap(({ request, unknown }) => unknown.map(({ reason }) => ({ request, reason })));
  return { ...pageOf(losses, query), total: losses.length, unknown };
}
