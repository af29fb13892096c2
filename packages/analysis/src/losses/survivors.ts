import type { Candidate } from "./candidates.ts";
import type { Unit } from "./held.ts";
import type { Probe, RequestText } from "./request-text.ts";
import type { Surviving } from "./verdict.ts";

interface Waiting {
  probe: Probe;
  candidates: Set<Candidate>;
}

/**
 * The candidates that outlived their own event, in a summary or in a reply that repeats them. A second compaction may lose what
 * the first one kept. They are filed by word, so that a word which a thousand sentences share is looked for once.
 */
export class Survivors {
  private readonly byKey = new Map<string, Waiting>();
  private readonly byUnit = new Map<Unit, Waiting[]>();

  add(candidate: Candidate, { places }: Surviving): void {
    for (const { probe, unit } of places) {
      const known = this.byKey.get(probe.key);
      if (known) known.candidates.add(candidate);
      else this.file({ probe, candidates: new Set([candidate]) }, unit);
    }
  }

  delete(candidate: Candidate): void {
    for (const { key } of candidate.probes) this.byKey.get(key)?.candidates.delete(candidate);
  }

  restOn(units: readonly Unit[]): boolean {
    return units.some((unit) => this.byUnit.has(unit));
  }

  /** Looks again for the words that stood in these units, and gives up the candidates of those that are gone. */
  async shaken(units: readonly Unit[], request: RequestText): Promise<Candidate[]> {
    const shaken = new Set<Candidate>();
    for (const waiting of this.take(units)) {
      const unit = await request.placeOf(waiting.probe);
      if (unit !== null) this.file(waiting, unit);
      else for (const candidate of waiting.candidates) shaken.add(candidate);
    }
    for (const candidate of shaken) this.delete(candidate);
    return [...shaken];
  }

  private take(units: readonly Unit[]): Waiting[] {
    const taken = [...new Set(units)].flatMap((unit) => this.byUnit.get(unit) ?? []);
    for (const unit of units) this.byUnit.delete(unit);
    for (const { probe } of taken) this.byKey.delete(probe.key);
    return taken.filter(({ candidates }) => candidates.size > 0);
  }

  private file(waiting: Waiting, unit: Unit): void {
    this.byKey.set(waiting.probe.key, waiting);
    if (!this.byUnit.get(unit)?.push(waiting)) this.byUnit.set(unit, [waiting]);
  }
}
