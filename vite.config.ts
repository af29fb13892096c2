import { fileURLToPath } from "node:url";
import react from "@vitejs/plugin-react";
import { defineConfig } from "vite";

export default defineConfig({
  root: fileURLToPath(new URL("apps/console", import.meta.url)),
  plugins: [react()],
  build: {
    outDir: "../../dist/console",
    emptyOutDir: true,
    reportCompressedSize: false,
    // Monaco is one large chunk, which loads only when a code view opens.
    chunkSizeWarningLimit: 5000,
  },
});
