import { config } from "zod";

// zod probes for eval when a schema is made, which the content security policy reports. This has to load first.
config({ jitless: true });
