import { membersOf, resolveConversation, topFamilies } from "@context-lab/analysis";
import { runKey } from "@context-lab/capture";
import { allPages } from "@context-lab/core";
import type { Store } from "@context-lab/store";

/** The conversations that one lab has recorded or imported. */
export class OwnConversations {
  private readonly store: Store;
  private readonly run: string;
  private readonly imported = new Set<string>();

  constructor(store: Store, run: string) {
    this.store = store;
    this.run = run;
  }

  addImported(conversations: readonly { id: string }[]): void {
    for (const { id } of conversations) this.imported.add(id);
  }

  /**
   * Tests run side by side on one store, so `latest` becomes the id of the lab's own latest conversation. Any other name stays
   * as it is, and so does `latest` for a lab that has no conversation.
   */
  async narrow(name: string): Promise<string> {
    const { store, run, imported } = this;
    if (name !== "latest") return name;
    const all = await allPages((after) => store.listConversations({ after }));
    const recorded = await store.readTransaction((tx) => tx.withKey(runKey(run), all.length));
    const own = new Set([...imported, ...recorded.map(({ conversation }) => conversation)]);
    const families = topFamilies(all).filter((family) => membersOf(family).some(({ id }) => own.has(id)));
    const items = families.flatMap(membersOf);
    if (items.length === 0) return name;
    return resolveConversation({ listConversations: async () => ({ items, next: null }) }, name);
  }

  async resolve(name: string): Promise<string> {
    return resolveConversation(this.store, await this.narrow(name));
  }
}
