import type { Diagnoser } from "../conversation/diagnoses.ts";
import type { Diagnosis } from "../conversation/diagnosis.ts";
import { KeptList } from "../derived/kept-list.ts";
import type { Round } from "../trace/holders.ts";
import { LossFinder } from "./finder.ts";
import { type ContextDrop, type Loss, lossesOf } from "./shapes.ts";

/** What a process knows of one conversation's losses. */
interface Account {
  /** No two catchings up may run at once. */
  queue: Promise<unknown>;
  finder?: LossFinder | undefined;
  /** The id of the last round that the finder has seen. */
  last?: string | undefined;
}

const accounts = new WeakMap<Diagnosis, Account>();

/** The reply says whether the provider cleared anything, so the latest round is judged once its call has ended. */
function endedRounds(rounds: readonly Round[]): readonly Round[] {
  const last = rounds.at(-1)?.summary;
  return last && last.fidelity !== "reconstructed" && last.status === "saved" ? rounds.slice(0, -1) : rounds;
}

async function catchUp(diagnoser: Diagnoser, diagnosis: Diagnosis, account: Account): Promise<ContextDrop[]> {
  const rounds = endedRounds(await diagnosis.sight());
  const last = rounds.at(-1)?.summary.id;
  const basis = `${rounds.length} ${last} ${diagnosis.events.count}`;
  diagnosis.drops ??= await KeptList.open(await diagnosis.place(), "losses");
  const [known] = diagnosis.drops.entries;
  if (known?.basis === basis) return known.value;

  const goesOn = account.finder && rounds[account.finder.walked - 1]?.summary.id === account.last;
  const finder = (goesOn && account.finder) || new LossFinder(diagnosis);
  // A finder that fails halfway has seen more than it has recorded, and must not be used again.
  account.finder = undefined;
  const drops = await finder.catchUp(diagnoser, rounds);
  account.finder = finder;
  account.last = last;
  diagnosis.drops.set(0, { basis, value: drops });
  diagnosis.drops.save();
  return drops;
}

/** Each compaction of a conversation, and each other request that lacks something which was there before, in order. */
export function listDrops(diagnoser: Diagnoser, conversation: string): Promise<ContextDrop[]> {
  const diagnosis = diagnoser.diagnoses.memo(conversation);
  const account = accounts.get(diagnosis) ?? { queue: Promise.resolve() };
  accounts.set(diagnosis, account);
  const drops = account.queue.then(() => catchUp(diagnoser, diagnosis, account));
  account.queue = drops.catch(() => undefined);
  return drops;
}

/** All that a conversation's requests have lost, the most telling first. */
export async function listLosses(diagnoser: Diagnoser, conversation: string): Promise<Loss[]> {
  return lossesOf(await listDrops(diagnoser, conversation));
}
