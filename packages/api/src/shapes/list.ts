import { z } from "zod";

/** What in one conversation is worth a look. Findings that repeat one another count once. */
export const Concerns = z.object({
  errors: z.int(),
  warnings: z.int(),
  losses: z.int(),
  /** The compactions and drops of which not all that they lost can be known. */
  unknownDrops: z.int(),
});
export type Concerns = z.infer<typeof Concerns>;

/** How to run Context Lab on this server's store. It holds neither the token nor the database's URL. */
export const Install = z.object({
  /** What stands before a command's name in a shell, such as `node /opt/context-lab/dist/cli.js --data /srv/lab`. */
  command: z.string(),
  /** The store is in PostgreSQL, and the command takes its URL from CONTEXT_LAB_DATABASE_URL. */
  needsDatabaseUrl: z.boolean(),
  /** The proxy asks for the token. A command needs none, since it opens the store itself. */
  needsToken: z.boolean(),
});
export type Install = z.infer<typeof Install>;
