import { byteSize, type ImportResult, LIMITS, messageOf, plural } from "@context-lab/core";
import { type UseMutationResult, useMutation } from "@tanstack/react-query";
import { useNavigate } from "react-router";
import { usePlatform } from "../platform.ts";
import { notify } from "./notices.tsx";

export const IMPORT_KEY = ["import"];

/** Imports files one by one, opens the first conversation, and reports every file that failed. */
export function useImport(): UseMutationResult<void, Error, File[]> {
  const { source } = usePlatform();
  const navigate = useNavigate();
  return useMutation({
    mutationKey: IMPORT_KEY,
    async mutationFn(files: File[]) {
      const results: ImportResult[] = [];
      const failures: string[] = [];
      for (const file of files) {
        try {
          if (file.size > LIMITS.importBytes)
            throw new Error(`${file.name} is larger than the limit of ${byteSize(LIMITS.importBytes)}.`);
          // A dropped folder looks like a file until it is read.
          await file
            .slice(0, 1)
            .arrayBuffer()
            .catch(() => {
              throw new Error(
                `${file.name} cannot be read. If it is a folder, drop its files, or use \`context-lab import\`.`,
              );
            });
          results.push(await source.call("importFile", { query: { name: file.name }, body: file }));
        } catch (error) {
          failures.push(messageOf(error));
        }
      }
      const conversations = results.flatMap((result) => result.conversations);
      const [first] = conversations;
      notify({
        tone: failures.length > 0 ? "error" : "info",
        title: first ? `Imported ${plural(conversations.length, "conversation")}.` : "Nothing was imported.",
        details: [...failures, ...results.flatMap(({ warnings }) => warnings)],
      });
      if (first) await navigate(`/c/${first.id}`);
    },
  });
}
